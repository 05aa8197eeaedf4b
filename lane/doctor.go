package lane

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"sidedoor/inbox"
	"sidedoor/sanitize"
)

const (
	// staleAfter is when unread mail becomes a finding.
	staleAfter = 5 * time.Minute
	// forgetAfter is when a bad line that the lane has read past stops being one.
	forgetAfter = 24 * time.Hour
)

// A Finding is one reason why mail may not arrive.
type Finding struct {
	Lane    inbox.Name `json:"lane,omitzero"` // empty for the folder as a whole
	Problem string     `json:"problem"`
	Fix     string     `json:"fix"`
}

type findings struct {
	lane inbox.Name // the one under examination
	list []Finding
}

// add records a problem, written like every error here as "cause; fix".
func (f *findings) add(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	finding := Finding{Lane: f.lane, Problem: text, Fix: "check that path and the disk that it is on"}
	if i := strings.LastIndex(text, "; "); i >= 0 {
		finding.Problem, finding.Fix = text[:i], text[i+2:]
	}
	if !slices.Contains(f.list, finding) {
		f.list = append(f.list, finding)
	}
}

func (f *findings) check(errs ...error) {
	for _, err := range errs {
		if err != nil {
			f.add("%v", err)
		}
	}
}

// Diagnose looks for whatever keeps mail from arriving. It moves no cursor.
func (l *Lane) Diagnose() ([]Status, []Finding) {
	var f findings
	f.check(l.Folder.Check())
	if problem := l.InjectProblem(); problem != "" {
		f.add("%s", problem)
	}
	roster, err := l.Roster()
	f.check(err)

	watcher := l.newWatcher(l.log)
	defer watcher.Close()
	if len(roster) > 0 && roster[0].Err == nil {
		watcher.Add(l.Folder.Box(roster[0].Lane).Path)
	}
	f.check(watcher.Err())

	project, _ := projectFolder()
	for _, status := range roster {
		f.lane = status.Lane
		f.check(status.Err)
		f.check(l.Folder.Box(status.Lane).Check()...)
		if status.Err == nil {
			f.check(l.examine(status, &f))
		}
		if project == l.Folder {
			l.findStrays(status.Lane, &f)
		}
	}
	return roster, f.list
}

func (l *Lane) examine(status Status, f *findings) error {
	v, file, err := l.open(status.Lane)
	if err != nil {
		return err
	}
	defer file.Close()
	if v.remote() != nil {
		examineRemote(v, status, f)
	} else {
		l.examineUnread(status, file.Modified(), f)
	}

	fate, err := v.fates(file)
	if err != nil {
		return err
	}
	var passed passedOver
	var spread *inbox.Line
	stop, err := file.Scan(inbox.Cursor{}, func(line inbox.Line) bool {
		opensObject := string(line.Text) == "{"
		if !opensObject && admits(v.gate, line) {
			return true
		}
		if line.Offset < fate.read && time.Since(sentBy(inbox.Parse(line.Text).Time(), file.Modified())) > forgetAfter {
			return true
		}
		if passed.admit(v.gate, line); opensObject {
			spread = &line
		}
		return true
	})
	for _, fault := range passed.faults {
		f.add("%s", fault)
	}
	if passed.blocked > 0 {
		f.add("%s; if they should be heard, restart the lane with them in --allow or %s, and `sidedoor read --last N` shows what they sent", passed.blockedNote(), EnvAllow)
	}
	if spread != nil {
		f.add("the JSON at byte %d is spread over several lines, and each counts as a message; write one object a line (jq -c), or use `sidedoor send`", spread.Offset)
	}
	if stop.Unfinished {
		f.add("%s", unfinished(stop.Cursor))
	}
	return err
}

func (l *Lane) examineUnread(status Status, modified time.Time, f *findings) {
	if status.Unread.Count == 0 {
		return
	}
	name, since := sanitize.ShellWord(string(status.Lane)), sentBy(status.Unread.Oldest, modified)
	switch stale := time.Since(since) > staleAfter; {
	case status.State == Unknown:
		fix := fmt.Sprintf("start it with `sidedoor run %s`, or read it with `sidedoor read --lane %[1]s`", name)
		if guess := nearest(status.Lane, l.known.in(l.Folder)); guess != "" {
			fix = fmt.Sprintf("if the sender meant %s, send the mail again, and otherwise %s", guess, fix)
		}
		f.add("%s unread in an inbox that nobody reads; %s", status.Unread, fix)
	case status.State == Live && awaitsFirstPrompt(l.Folder.Box(status.Lane)):
		f.add("%s unread, and Codex cannot be woken before its first prompt; type one in its tab, and let it trust Sidedoor's hooks", status.Unread)
	case stale && status.State == Live:
		f.add("%s unread for %s, though the lane is live; tell its agent to call check_inbox, and start it with `sidedoor run %s` so that hooks wake it", status.Unread, Age(since), name)
	case stale:
		f.add("%s unread for %s, and the lane is offline; start it with `sidedoor run %s`, or read it with `sidedoor read --lane %[3]s`", status.Unread, Age(since), name)
	}
}

func examineRemote(v view, status Status, f *findings) {
	if refused := v.remote().Refused; len(refused) > 0 {
		f.add("NATS does not let this machine send as %s, so that mail was not carried over; permit it, restart the bridge and send it again", strings.Join(refused, ", "))
	}
	switch {
	case status.Unread.Count == 0:
	case !v.Live():
		f.add("%s unread for a lane on another machine, and no bridge runs here; start `sidedoor bridge` with the lane in --remote", status.Unread)
	case status.State != Live:
		f.add("%s unread for a lane on another machine, which is %s; check that NATS is up, and run `sidedoor doctor` and a bridge with the lane in --lanes there", status.Unread, status.State)
	}
}

// sentBy returns a message's time or, if it has none, the latest that it could have.
func sentBy(stamp, fileModified time.Time) time.Time {
	if stamp.IsZero() {
		return fileModified
	}
	return stamp
}

// findStrays looks for mail that went to the shared folder while its lane had
// moved to the project's.
func (l *Lane) findStrays(name inbox.Name, f *findings) {
	shared := New(Settings{Folder: SharedFolder()}, l.log)
	if status := shared.Status(name); status.State != Live && status.Unread.Count > 0 {
		f.add("%s unread in %s, where this project's lanes do not look; restart the sender inside the project or with %s=%s, and read them with `sidedoor read --dir %[2]s --lane %[5]s`",
			status.Unread, shared.Folder, EnvDir, sanitize.ShellWord(string(l.Folder)), sanitize.ShellWord(string(name)))
	}
}
