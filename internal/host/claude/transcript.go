package claude

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"sidedoor/internal/host"
)

// transcriptLag is how long a call may take to show in a transcript. It is usually 100 ms.
const transcriptLag = 2 * time.Second

// transcriptTail is how far back in one a call is looked for.
const transcriptTail = 512 << 10

// subagentOf names the subagent that made a call, or returns "". It is for a lane
// with no hooks, where only the transcripts tell whose a call is.
func (c status) subagentOf(toolUse string) (name string) {
	file := c.load()
	if file.Conversation == "" {
		return ""
	}
	projects, _ := os.ReadDir(filepath.Join(c.folder, "projects"))
	for _, project := range projects {
		conversation := filepath.Join(c.folder, "projects", project.Name(), file.Conversation)
		if _, err := os.Stat(filepath.Join(conversation, "subagents")); err == nil {
			return awaitCaller(conversation, []byte(`"`+toolUse+`"`))
		}
	}
	return ""
}

func awaitCaller(conversation string, id []byte) (subagent string) {
	for start := time.Now(); time.Since(start) < transcriptLag; time.Sleep(20 * time.Millisecond) {
		if bytes.Contains(host.TailOf(conversation+".jsonl", transcriptTail), id) {
			return ""
		}
		_ = filepath.WalkDir(filepath.Join(conversation, "subagents"), func(path string, _ fs.DirEntry, _ error) error {
			if filepath.Ext(path) != ".jsonl" || !bytes.Contains(host.TailOf(path, transcriptTail), id) {
				return nil
			}
			subagent = filepath.Base(path)
			return fs.SkipAll
		})
		if subagent != "" {
			return subagent
		}
	}
	return ""
}
