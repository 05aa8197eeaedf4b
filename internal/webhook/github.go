package webhook

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// failures are the conclusions and states that wake an agent.
var failures = []string{"failure", "timed_out", "startup_failure", "error"}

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

// A githubStatus is that of a commit or a deployment.
type githubStatus struct {
	Context     string `json:"context"`
	Environment string `json:"environment"`
	State       string `json:"state"`
	URL         string `json:"target_url"`
}

// A githubPage is an issue, a pull request or a comment.
type githubPage struct {
	Title string `json:"title"`
	URL   string `json:"html_url"`
}

type githubEvent struct {
	Action     string `json:"action"`
	Repository struct {
		Name string `json:"full_name"`
		URL  string `json:"html_url"`
	} `json:"repository"`
	Sender struct {
		Login string `json:"login"`
	} `json:"sender"`

	WorkflowRun githubRun `json:"workflow_run"`
	WorkflowJob githubRun `json:"workflow_job"`
	CheckRun    githubRun `json:"check_run"`
	CheckSuite  githubRun `json:"check_suite"`

	githubStatus
	Deployment githubStatus `json:"deployment_status"`

	Issue       githubPage `json:"issue"`
	PullRequest githubPage `json:"pull_request"`
	Comment     githubPage `json:"comment"`
	Ref         string     `json:"ref"`
	Compare     string     `json:"compare"`
}

// lenient reads on past a value of another type, as events differ in what a key holds.
var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true),
	json.WithUnmarshalers(json.UnmarshalFromFunc(func(dec *jsontext.Decoder, field any) error {
		want := jsontext.KindBeginObject
		switch reflect.TypeOf(field).Elem().Kind() {
		case reflect.String:
			want = jsontext.KindString
		case reflect.Slice:
			want = jsontext.KindBeginArray
		}
		if dec.PeekKind() == want {
			return errors.ErrUnsupported // which leaves it to the usual rules
		}
		return dec.SkipValue()
	})))

// githubPayload undoes GitHub's default content type, which is a form around the JSON.
func githubPayload(body []byte) []byte {
	if form, ok := bytes.CutPrefix(body, []byte("payload=")); ok {
		if payload, err := url.QueryUnescape(string(form)); err == nil {
			return []byte(payload)
		}
	}
	return body
}

// githubLine sums an event up, or returns "" if it is none of GitHub's.
func githubLine(event string, body []byte) (line string, failed bool) {
	if event == "" {
		return "", false
	}
	var e githubEvent
	if json.Unmarshal(body, &e, lenient) != nil {
		return "", false
	}
	var outcome string
	switch event {
	case "workflow_run":
		line, outcome = e.run("workflow", e.WorkflowRun)
	case "workflow_job":
		line, outcome = e.run("job", e.WorkflowJob)
	case "check_run":
		line, outcome = e.run("check", e.CheckRun)
	case "check_suite":
		line, outcome = e.run("check suite", e.CheckSuite)
	case "status":
		line, outcome = e.line("status"), e.State
	case "deployment_status":
		line, outcome = e.Deployment.line("deployment"), e.Deployment.State
	default:
		page := cmp.Or(e.Issue, e.PullRequest)
		line = brief(event) + part(" ", e.Action) + quoted(" ", page.Title) + part(" on ", e.Ref) + part(" by ", e.Sender.Login) +
			part(" ", cmp.Or(e.Comment.URL, page.URL, e.Compare, e.Repository.URL))
	}
	if e.Repository.Name != "" {
		line = brief(e.Repository.Name) + ": " + line
	}
	return line, slices.Contains(failures, outcome)
}

func (e *githubEvent) run(noun string, run githubRun) (line, outcome string) {
	outcome = cmp.Or(run.Conclusion, run.Status)
	if strings.Contains(e.Action, "requested") && run.Conclusion != "" { // which is the last try's
		outcome = e.Action
	}
	line = noun + quoted(" ", cmp.Or(run.Name, run.App.Name)) + part(": ", outcome)
	if i := slices.IndexFunc(run.Steps, func(step githubRun) bool { return step.Conclusion == "failure" }); i >= 0 {
		line += quoted(" at step ", run.Steps[i].Name)
	}
	// A suite has no page of its own.
	return line + part(" on ", cmp.Or(run.Suite, &run).Branch) + part(" ", cmp.Or(run.URL, e.Repository.URL+"/commit/"+run.Commit+"/checks")), outcome
}

func (s githubStatus) line(noun string) string {
	return noun + quoted(" ", cmp.Or(s.Context, s.Environment)) + part(": ", s.State) + part(" ", s.URL)
}

// part returns a piece of a line, or "" if the event has no such text.
func part(lead, text string) string {
	if text == "" {
		return ""
	}
	return lead + brief(text)
}

func quoted(lead, text string) string {
	if text == "" {
		return ""
	}
	return lead + strconv.Quote(brief(text))
}
