package lane

import (
	"fmt"
	"slices"
	"strings"

	"sidedoor/inbox"
	"sidedoor/sanitize"
)

// describeTarget adds to a receipt how its target stands.
func (l *Lane) describeTarget(r *Receipt, replyTo string) {
	box := l.Folder.Box(r.To)
	card, err := box.Card()
	if r.State, r.Warning = l.whyNeverRead(box, card, err, replyTo); r.State != Live {
		return
	}
	presence := presenceOf(box, card)
	if r.Activity = presence.Activity; r.Warning == "" && presence.Deaf != "" {
		r.Warning = fmt.Sprintf("Lane %s cannot be woken: %s. The message waits until someone gives it a prompt.", r.To, presence.Deaf)
	}
}

// whyNeverRead returns a target's state, and any reason why it will never read a
// message from this lane. It takes the target's card with the error of loading it.
func (l *Lane) whyNeverRead(box inbox.Box, card *inbox.Card, err error, replyTo string) (State, string) {
	target := box.Lane
	state, remote := stateOf(box, card), remoteOf(card)
	switch {
	case err != nil:
		return state, fmt.Sprintf("Cannot tell whether %s admits this sender: %v.", target, err)
	case !gateFor(card, nil).admitsNew(l.Name):
		return state, fmt.Sprintf("The allowlist of %s blocks %s, so it will not see this message. That lane must be restarted with %[2]s in --allow or %s.", target, l.Name, EnvAllow)
	case remote != nil && slices.Contains(remote.Refused, string(l.Name)):
		return state, fmt.Sprintf("This machine may not send as %s, so the bridge will not carry this message to %s.", l.Name, target)
	case state != Unknown:
		return state, ""
	case remote != nil:
		return state, fmt.Sprintf("No machine has yet claimed lane %s over the bridge. The message waits until one does.", target)
	}
	return l.unknownLaneWarning(target, replyTo)
}

func (l *Lane) unknownLaneWarning(target inbox.Name, replyTo string) (State, string) {
	var guess inbox.Name
	if replyTo != "" {
		var wrote bool
		if guess, wrote = lookBack(l.Box(), replyTo, target); wrote {
			return Offline, "" // whoever wrote to us exists, even if it keeps no files
		}
	}
	if guess == "" {
		guess = l.known.Nearest(target)
	}
	warning := fmt.Sprintf("No session or reader has ever been seen on lane %s in %s.", target, l.Folder)
	if guess != "" {
		return Unknown, warning + fmt.Sprintf(" Did you mean %s?", guess)
	}
	return Unknown, warning + " Check the name with 'sidedoor lanes', or start that lane."
}

// metaWarning warns of the meta keys that the doorbell leaves out.
func metaWarning(meta inbox.Meta) string {
	var keys []string
	for key, value := range meta.All() {
		if sanitize.Rings(key, value) {
			continue
		}
		if len(keys) == 10 {
			keys = append(keys, "and more")
			break
		}
		keys = append(keys, fmt.Sprintf("%.80q", key))
	}
	if keys == nil {
		return ""
	}
	return "These meta keys are stored but will not appear in the doorbell: " + strings.Join(keys, ", ") +
		". Use keys of letters, digits and _ (not source, doorbell or message_id) with values other than null."
}
