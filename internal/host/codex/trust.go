//go:build unix

package codex

import (
	"bytes"
	"encoding/json/jsontext"
	"slices"
	"sync"

	"sidedoor/internal/host"
	"sidedoor/internal/project"
)

// A trust mends two faults of a terminal on an app server, so that it trusts a folder as plain Codex does.
type trust struct {
	mu sync.Mutex
	// given is set once the person has said yes, and over once a conversation has opened.
	given, over bool
	folders     map[string]string // whose settings the terminal has asked for, by the request's id
}

// mendRequest is for the first fault. The terminal chooses its sandbox before it asks
// whether to trust the folder, so after a yes, the first conversation would be read-only.
func (t *trust) mendRequest(m message, data []byte) []byte {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case m.Method == "config/read":
		p, _ := host.Decode[struct {
			Folder string `json:"cwd"`
		}](m.Params)
		t.folders[string(m.ID)] = p.Folder
	case t.over:
	case m.Method == "config/batchWrite":
		t.given = t.given || bytes.Contains(data, []byte(`.trust_level","value":"trusted"`))
	case opensThread(m.Method):
		t.over = true
		if t.given && m.Method == "thread/start" {
			return bytes.Replace(data, []byte(`"sandbox":"read-only"`), []byte(`"sandbox":null`), 1)
		}
	}
	return data
}

// mendAnswer is for the second. The terminal cannot know that it shares a disk with
// the app server, so it would not look for the repository that a folder belongs to.
func (t *trust) mendAnswer(m message, data []byte) []byte {
	t.mu.Lock()
	defer t.mu.Unlock()
	folder := t.folders[string(m.ID)]
	if m.Method != "" || folder == "" {
		return data
	}
	delete(t.folders, string(m.ID))
	result, _ := host.Decode[struct {
		Config struct {
			Projects map[string]jsontext.Value `json:"projects"`
		} `json:"config"`
	}](m.Result)
	nearest := project.Nearest(folder)
	at := slices.IndexFunc(nearest, func(path string) bool { return result.Config.Projects[path] != nil })
	if at <= 0 {
		return data
	}
	return withValue(data, jsontext.Pointer("/result/config/projects").AppendToken(folder), result.Config.Projects[nearest[at]])
}
