package lane

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sidedoor/inbox"
	"sidedoor/internal/asks"
	"sidedoor/internal/mailbox"
	"sidedoor/internal/store"
	"sidedoor/internal/words"
)

// Everyone is the target that stands for every lane that has a card, but the sender's.
const Everyone inbox.Name = "*"

// maxTargets bounds the work and the disk that one call can take.
const maxTargets = 1000

var errNoTarget = errors.New("target is missing or empty; name the lane to send to")

// ParseTargets reads a list of lanes as people and models write it: "dev",
// "dev,test" or "*". A name that stands twice counts once.
func ParseTargets(list string) ([]inbox.Name, error) {
	parts := strings.SplitN(list, ",", maxTargets+1)
	if len(parts) > maxTargets {
		return nil, fmt.Errorf("the target lists more than %d lanes; split it, or use *", maxTargets)
	}
	names := make([]inbox.Name, 0, len(parts))
	for _, part := range parts {
		part = strings.TrimSpace(part)
		if part != "" {
			names = append(names, inbox.Name(part))
		}
	}
	return distinct(names), checkTargets(names)
}

func checkTargets(names []inbox.Name) error {
	if len(names) == 0 {
		return errNoTarget
	}
	for _, name := range names {
		if parsed, err := inbox.ParseName(string(name)); name != Everyone && parsed != name {
			return fmt.Errorf("target: %w", cmp.Or(err, fmt.Errorf("%q has spaces around it", name)))
		}
	}
	return nil
}

// resolve checks a draft's targets, and returns the lanes that get a copy.
func (l *Lane) resolve(draft *Draft) (names []inbox.Name, err error) {
	if err := checkTargets(draft.To); err != nil {
		return nil, err
	}
	if draft.Any {
		if draft.Kind = cmp.Or(draft.Kind, inbox.Ask); draft.Kind != inbox.Ask {
			return nil, errors.New("any is for an ask; leave it out, or give kind ask")
		}
	}
	for _, target := range distinct(draft.To) {
		more := []inbox.Name{target}
		if target == Everyone {
			if more, err = l.everyone(draft.Kind); err != nil {
				return nil, err
			}
		}
		names = append(names, more...)
	}
	if names = distinct(names); draft.Any {
		return l.pick(names)
	}
	return names, nil
}

func (l *Lane) everyone(kind inbox.Kind) ([]inbox.Name, error) {
	names, err := store.Lanes(l.Folder)
	names = slices.DeleteFunc(names, func(name inbox.Name) bool {
		box := l.Box().Of(name)
		card, _ := box.Card()
		// The person has a card only because a bridge keeps one. No shell would answer.
		return name == l.Name || !box.HasCard() || name == Human && card.Far() != nil || kind == inbox.Ask && card != nil && card.Shell
	})
	if err == nil && len(names) == 0 {
		err = fmt.Errorf("* matches nobody: no other lane has run in %s; name the target instead", l.Folder)
	}
	return names, err
}

// pick returns the one of some lanes that is best placed to take an ask.
func (l *Lane) pick(names []inbox.Name) ([]inbox.Name, error) {
	var best []inbox.Name
	var least int
	var whyNot []string
	for _, name := range names {
		t := l.lookAt(l.Box().Of(name), false)
		holding, err := asks.HoldingOf(t.box)
		why := ""
		switch activity := t.presence.Activity; {
		case name == l.Name:
			why = "is you"
		case t.state != mailbox.Live:
			why = "is " + string(t.state)
		case err != nil || l.whyNeverRead(t, "") != "" || l.whyNeverAnswered(t) != "":
			why = "cannot be asked, or cannot answer"
		case t.presence.Deaf != "":
			why = "cannot be woken"
		case activity == store.NeedsYou || activity == store.Failed:
			why = "is stopped (" + string(activity) + ")"
		}
		load := 3*len(holding.Debts) + slices.Index([]store.Activity{store.Idle, "", store.Busy}, t.presence.Activity)
		if why != "" {
			whyNot = append(whyNot, string(name)+" "+why)
		} else if best == nil || load < least {
			best, least = []inbox.Name{name}, load
		}
	}
	if best == nil {
		return nil, fmt.Errorf("nothing was stored, as no lane can take the ask now: %s; start one, or ask one by name", words.Brief(strings.Join(whyNot, ", "), 500))
	}
	return best, nil
}

func distinct(names []inbox.Name) (kept []inbox.Name) {
	seen := map[inbox.Name]bool{}
	for _, name := range names {
		if !seen[name] {
			seen[name], kept = true, append(kept, name)
		}
	}
	return kept
}
