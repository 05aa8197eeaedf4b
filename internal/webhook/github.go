package webhook

import (
	"bytes"
	"cmp"
	"fmt"
	"net/url"
	"slices"

	"github.com/go-json-experiment/json"
)

// A githubRun is a workflow's run or job, a check run or a check suite.
type githubRun struct {
	Name       string `json:"name"`
	Status     string `json:"status"`
	Conclusion string `json:"conclusion"`
	Branch     string `json:"head_branch"`
	Commit     string `json:"head_sha"`
	URL        string `json:"html_url"`
	App        struct {
		Name string `json:"name"`
	} `json:"app"`
	Steps []githubRun `json:"steps"`
	Suite *githubRun  `json:"check_suite"`
}

type githubEvent struct {
	Repository struct {
		Name string `json:"full_name"`
		URL  string `json:"html_url"`
	} `json:"repository"`
	WorkflowRun *githubRun `json:"workflow_run"`
	WorkflowJob *githubRun `json:"workflow_job"`
	CheckRun    *githubRun `json:"check_run"`
	CheckSuite  *githubRun `json:"check_suite"`
}

// githubPayload undoes GitHub's default content type, which is a form around the JSON.
func githubPayload(body []byte) []byte {
	if form, ok := bytes.CutPrefix(body, []byte("payload=")); ok {
		if payload, err := url.QueryUnescape(string(form)); err == nil {
			return []byte(payload)
		}
	}
	return body
}

// githubLine says what became of a workflow or check, or is "" for other events.
func githubLine(event string, body []byte) string {
	var e githubEvent
	if event == "" || json.Unmarshal(body, &e) != nil {
		return ""
	}
	kind := map[string]struct {
		noun string
		run  *githubRun
	}{
		"workflow_run": {"workflow", e.WorkflowRun},
		"workflow_job": {"job", e.WorkflowJob},
		"check_run":    {"check", e.CheckRun},
		"check_suite":  {"check suite", e.CheckSuite},
	}[event]
	run := kind.run
	if run == nil {
		return ""
	}

	line := fmt.Sprintf("%s: %s %q: %s", brief(e.Repository.Name), kind.noun, brief(cmp.Or(run.Name, run.App.Name)), brief(cmp.Or(run.Conclusion, run.Status)))
	if i := slices.IndexFunc(run.Steps, func(step githubRun) bool { return step.Conclusion == "failure" }); i >= 0 {
		line += fmt.Sprintf(" at step %q", brief(run.Steps[i].Name))
	}
	if branch := cmp.Or(run.Suite, run).Branch; branch != "" {
		line += " on " + brief(branch)
	}
	// A suite has no page of its own.
	return line + " " + brief(cmp.Or(run.URL, e.Repository.URL+"/commit/"+run.Commit+"/checks"))
}
