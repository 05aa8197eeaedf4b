// Package doctor looks for whatever keeps mail from arriving. Each finding names
// its fix. It marks nothing, and advises nothing that would.
package doctor

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"sidedoor/inbox"
	"sidedoor/internal/asks"
	"sidedoor/internal/disk"
	"sidedoor/internal/mailbox"
	"sidedoor/internal/problem"
	"sidedoor/internal/project"
	"sidedoor/internal/store"
	"sidedoor/internal/traffic"
	"sidedoor/internal/words"
	"sidedoor/lane"
	"sidedoor/sanitize"
	"sidedoor/tailer"
)

// A Finding is one reason why mail may not arrive.
type Finding struct {
	Lane    inbox.Name `json:"lane,omitzero"` // empty for the folder as a whole
	Problem string     `json:"problem"`
	Fix     string     `json:"fix"`
}

// A checkup is one look at a lane or, if its box names none, at the folder.
type checkup struct {
	box      store.Box
	findings []Finding
}

// add records each error that is not nil.
func (c *checkup) add(errs ...error) {
	for _, err := range errs {
		if err == nil {
			continue
		}
		finding := Finding{Lane: c.box.Lane, Problem: err.Error(), Fix: "check that path and the disk that it is on"}
		if p, ok := errors.AsType[*problem.Error](err); ok {
			// Whatever wraps the problem stands before its words, and stays.
			finding.Problem, finding.Fix = strings.Replace(err.Error(), p.Error(), p.Cause.Error(), 1), p.Fix
		}
		if !slices.Contains(c.findings, finding) {
			c.findings = append(c.findings, finding)
		}
	}
}

// Diagnose examines the folder that the settings name, and every lane in it.
func Diagnose(s lane.Settings) ([]mailbox.Status, asks.Survey, []Finding) {
	c := &checkup{}
	roster, err := mailbox.Roster(s.Folder)
	c.add(disk.CheckFolder(string(s.Folder)), s.InjectProblem(), err)

	watcher := tailer.NewWatcher(s.Log)
	defer watcher.Close()
	if len(roster) > 0 && roster[0].Err == nil {
		watcher.Add(store.BoxOf(s.Folder, roster[0].Lane).Path)
	}
	c.add(watcher.Err())

	projectFolder, _ := project.Folder()
	if projectFolder == s.Folder {
		c.add(project.Split())
	}
	survey := asks.Look(s.Folder, s.StallAfter)
	findings := c.findings
	for _, status := range roster {
		c := &checkup{box: store.BoxOf(s.Folder, status.Lane)}
		c.add(status.Err)
		c.add(c.box.Check()...)
		if status.Err == nil {
			c.add(c.examine(status))
		}
		if status.State != mailbox.Unknown || status.Card != nil { // a typo's asks go when it is forgotten
			c.add(c.stalls(survey.Owed(status.Lane)))
		}
		if projectFolder == s.Folder {
			c.add(c.strays())
		}
		findings = append(findings, c.findings...)
	}
	return roster, survey, findings
}

// stalls names a holder's oldest stalled ask.
func (c *checkup) stalls(debts []asks.Debt) error {
	debts = slices.DeleteFunc(debts, func(d asks.Debt) bool { return d.Stalled == "" })
	if len(debts) == 0 {
		return nil
	}
	d := debts[0]
	advice := traffic.Advice(c.box.Folder, d)
	fix := strings.ToLower(advice[:1]) + strings.TrimSuffix(advice[1:], ".")
	if d.Stalled == asks.Unheard {
		fix = fmt.Sprintf("add %s to --lanes of the bridge here, and to --remote of the one there", d.From)
	}
	if card, _ := c.box.Of(d.AnswerTo).Card(); d.AnswerTo != "" && card != nil && !card.Allow.Admits(string(d.Holder)) {
		fix = fmt.Sprintf("restart %s with %s in --allow", d.AnswerTo, d.Holder)
	}
	fix += ", or give the ask to another lane with " + c.command("reassign", "--lane", d.From, "--", d.ShownID(), "LANE") +
		", or withdraw it with " + c.command("cancel", "--lane", d.From, "--", d.ShownID())
	return problem.New(fix, "%s stalled; the oldest came from %s %s ago, and the lane %s (%s)",
		words.Plural(len(debts), "ask"), d.From, words.Age(d.Since), d.Stalled.Explain(), d.Stalled)
}

// strays looks for mail that went to the shared folder while its lane had moved
// to the project's.
func (c *checkup) strays() error {
	shared := lane.SharedFolder()
	status := mailbox.StatusOf(store.BoxOf(shared, c.box.Lane))
	if status.State == mailbox.Live || status.Unread.Count == 0 {
		return nil
	}
	fix := "restart the sender inside the project or with " + lane.EnvDir + "=" + sanitize.ShellWord(string(c.box.Folder)) +
		", and read them with `" + sanitize.Command("sidedoor", "read", "--dir", string(shared), "--lane", string(c.box.Lane)) + "`"
	return problem.New(fix, "%s unread in %s, where this project's lanes do not look", status.Unread, shared)
}
