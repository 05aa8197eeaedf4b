package bridge

import (
	"cmp"
	"encoding/json/v2"
	"slices"
	"time"

	"sidedoor/allowlist"
	"sidedoor/inbox"
	"sidedoor/internal/asks"
	"sidedoor/internal/mailbox"
	"sidedoor/internal/store"
	"sidedoor/sanitize"
)

const (
	// A report holds the flows that have news, and so many others in turn.
	quietFlows = 8
	// It holds at most so many of the lane's newest debts, and of each flow's last states.
	maxListed = 64
	// stuckAfter is how long a receiver may fail before anyone is told. A restart of NATS takes less.
	stuckAfter = 5 * time.Second
	// deniedFor is how long a refusal by NATS counts, as nothing says when it is mended.
	deniedFor = 30 * time.Second
)

// A report is what a bridge says of a lane that lives with it.
type report struct {
	Bridge   string    `json:"bridge"`
	Since    time.Time `json:"since"`
	Starting bool      `json:"starting,omitzero"`
	// Claim is set if it says nothing of the lane but that it is this bridge's.
	Claim bool      `json:"claim,omitzero"`
	Now   time.Time `json:"now,omitzero"`
	// Stream is when the stream that the bridge uses was made.
	Stream time.Time `json:"stream,omitzero"`
	// Remote are the lanes whose mail the bridge carries away.
	Remote []inbox.Name `json:"remote,omitzero"`

	store.Standing
	Shell bool           `json:"shell,omitzero"`
	Allow allowlist.List `json:"allow"`
	// Asks was made after the states of Flows were. It is nil if the lane cannot be read.
	Asks *asks.Account `json:"asks,omitzero"`

	Flows []arrival `json:"flows,omitzero"`
	// Drained is set if nothing waits in the stream, so that what is missing is lost.
	Drained bool `json:"drained,omitzero"`
	Stuck   bool `json:"stuck,omitzero"`

	heard time.Time
}

// describe adds how a lane stands.
func (r *report) describe(box store.Box, survey asks.Survey) {
	status := mailbox.StatusOf(box)
	r.Now, r.State, r.Shell, r.Presence, r.Awaits = time.Now().UTC(), string(status.State), status.IsShell(), status.Presence, box.AwaitsReply()
	r.Unread, r.Quiet, r.More, r.Oldest = status.Unread.Count, status.Unread.Quiet, status.Unread.More, status.Unread.Oldest
	if status.Card != nil {
		r.Allow = status.Card.Allow
	}
	if status.Err == nil {
		r.Asks = new(survey.AccountOf(box.Lane))
	}
}

// report adds what has arrived, and returns the report in at most limit bytes if it can.
// It takes the error of the last look.
func (a *arrivals) report(r report, trouble error, limit int) (data []byte) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.failure.err != nil && time.Since(a.failure.at) > stuckAfter {
		trouble = a.failure.err
	} else if time.Since(a.denial.at) < deniedFor {
		trouble = cmp.Or(trouble, a.denial.err)
	}
	a.note(trouble)
	flows := a.list()
	news := slices.IndexFunc(append(flows, arrival{told: r.Now}), func(flow arrival) bool { return !flow.told.IsZero() })
	for n, listed := min(len(flows), news+quietFlows), maxListed; ; n, listed = min(n, max(1, n/2)), listed/2 {
		r.Flows, r.Stuck, r.Drained = flows[:n], trouble != nil, a.drained && trouble == nil && n >= news
		for i, flow := range r.Flows {
			r.Flows[i].States = flow.States[max(0, len(flow.States)-max(listed, 2)):]
		}
		if r.Asks != nil {
			*r.Asks = r.Asks.Newest(listed)
		}
		data, _ = json.Marshal(r, sanitize.Lenient)
		if len(data) <= limit || n <= 1 && listed == 0 {
			break
		}
	}
	for _, flow := range r.Flows {
		a.flows[flow.flowKey].told = r.Now
	}
	return data
}

// note keeps a trouble where doctor finds it.
func (a *arrivals) note(trouble error) {
	var now store.Intake
	if trouble != nil {
		now = store.Intake{Trouble: trouble.Error(), At: time.Now().UTC().Truncate(time.Minute)}
	}
	if now != a.saved.Intake {
		a.saved.Intake = now
		_ = a.file().Save(a.saved) // the log has it too
	}
}

// takeIn makes a report fit for use here. Its times move to this machine's clock, and
// only the values that Sidedoor knows stay, as they go into its own words to a model.
func (r *report) takeIn() {
	r.heard = time.Now()
	if r.State != string(mailbox.Live) { // a lane that a bridge names is never unknown
		r.State = string(mailbox.Offline)
	}
	p := &r.Presence
	p.SessionID, p.Host, p.Sign = "", "", (time.Time{})
	if p.Deaf != "" {
		p.Deaf = "`sidedoor doctor` on its machine says why"
	}
	if !slices.Contains([]store.Activity{store.Idle, store.Busy, store.NeedsYou, store.Failed}, p.Activity) {
		p.Activity = ""
	}
	times := []*time.Time{&r.Oldest, &p.Since}
	if r.Asks != nil {
		times = append(times, &r.Asks.Sign)
		for i := range r.Asks.Owed {
			times = append(times, &r.Asks.Owed[i].Reminded)
		}
	}
	skew := r.heard.Sub(cmp.Or(r.Now, r.heard)).Round(30 * time.Second) // so that the time on the way changes nothing
	for _, t := range times {
		if !t.IsZero() {
			*t = t.Add(skew)
		}
	}
}

// copyTo takes the lanes that live here.
func (r report) copyTo(card *store.Card, local []inbox.Name) {
	card.Allow, card.Shell, card.Remote.Standing = r.Allow, r.Shell, r.Standing
	if !r.Now.IsZero() {
		card.Remote.Reaches = slices.DeleteFunc(append([]inbox.Name{}, local...), func(name inbox.Name) bool { return !slices.Contains(r.Remote, name) })
	}
}
