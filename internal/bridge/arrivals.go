package bridge

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"slices"
	"sync"
	"time"

	"sidedoor/inbox"
	"sidedoor/internal/mailbox"
	"sidedoor/internal/store"
)

// An incoming is a line that has crossed.
type incoming struct {
	text  []byte
	hasID bool
	via   stamp // zero if it was published by hand, or by a release without stamps
}

// An arrival is how far a flow has been stored here, and what has become of it.
type arrival struct {
	flowKey
	Stored int64        `json:"stored"`
	Sum    uint32       `json:"sum"` // of the last line stored
	States store.States `json:"states,omitzero"`

	told time.Time // when it was last in a report; zero if it has news
}

// admit moves on if a line is the next of its flow. It reports false for a repeat,
// and for a line that would overtake a lost one: its sender sends both again.
func (a *arrival) admit(via stamp) bool {
	a.told = time.Time{}
	if via.Offset < a.Stored || via.After != 0 && via.After != a.Sum {
		return false
	}
	a.Stored, a.Sum = via.Offset+1, via.Sum
	return true
}

// savedArrivals sums up the stamps in a lane's inboxes. If it is lost or behind, it
// is made again from them, so no crash can set it against what is stored.
type savedArrivals struct {
	store.Intake
	// Flows have every line that Look has seen.
	Look  mailbox.Progress `json:"look"`
	Flows []arrival        `json:"flows"`
}

// arrivals stand before the inbox of a lane that lives here, and let each line in once.
type arrivals struct {
	box store.Box

	mu      sync.Mutex
	saved   savedArrivals
	flows   map[flowKey]*arrival // nil when they must be loaded
	own     string               // the source that this inbox was, before the lane moved here
	words   map[uint64]bool      // of the lines with no stamp; nil until one comes
	drained bool                 // nothing waits in the stream
	failure setback              // of the receiver, since it last stored anything
	denial  setback              // the last pull, acknowledgement or report that NATS refused

	nextLook time.Time // only look uses it
}

// A setback is an error, and when it came.
type setback struct {
	err error
	at  time.Time
}

var seed = maphash.MakeSeed()

func (a *arrivals) file() store.File[savedArrivals] { return store.Arrivals[savedArrivals](a.box) }

// load reads the flows, unless they are at hand.
func (a *arrivals) load() error {
	if a.flows != nil {
		return nil
	}
	// Whoever wrote the last lines may have died before syncing them.
	if err := a.box.Append(nil); err != nil {
		return err
	}
	m, err := mailbox.Open(a.box)
	if err != nil {
		return err
	}
	defer m.Close()
	a.saved, _ = a.file().Load()
	a.words = nil
	if c := m.Carried(); c != nil {
		a.own = c.Source
	}
	a.flows = map[flowKey]*arrival{}
	for _, each := range a.saved.Flows {
		a.flows[each.flowKey] = &each
	}
	_, err = m.Forward(a.saved.Look.End, func(_ *mailbox.Mailbox, line inbox.Line) bool {
		if via, ok := viaOf(line.Text); ok {
			a.flow(via.flowKey).admit(via)
		}
		return true
	})
	if err != nil {
		a.flows = nil
	}
	return err
}

func (a *arrivals) flow(key flowKey) *arrival {
	if a.flows[key] == nil {
		a.flows[key] = &arrival{flowKey: key}
	}
	return a.flows[key]
}

// put appends the lines that are new. When it returns nil, the repeats are on disk too.
func (a *arrivals) put(lines []incoming, drained bool) (err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if err := a.load(); err != nil {
		return err
	}
	var data []byte
	for _, line := range lines {
		var isNew bool
		if isNew, err = a.isNew(line); err != nil {
			break
		} else if isNew {
			data = append(append(data, line.text...), '\n')
		}
	}
	if err == nil && len(data) > 0 {
		err = a.box.AppendAgain(data)
	}
	if err != nil {
		a.flows = nil // some of it may have landed
		return err
	}
	a.drained, a.failure = drained, setback{}
	return nil
}

func (a *arrivals) isNew(line incoming) (bool, error) {
	switch {
	case line.via.Source == "" && line.hasID:
		return a.hasNewWords(line.text)
	case line.via.Source == "":
		return true, nil
	case !a.flow(line.via.flowKey).admit(line.via):
		return false, nil
	case line.via.Source == a.own: // it may have left this very file, before the lane moved here
		here, err := holds(a.box, line.via.Offset, line.via.Sum)
		return !here, err
	}
	first, twice := firstViaOf(line.text)
	if !twice || first.Source != a.own {
		return true, nil
	}
	// It has come back after the lane. If its arrival there was never heard of, it is still mail here.
	m, err := mailbox.Open(a.box)
	if err != nil {
		return false, err
	}
	defer m.Close()
	here, err := holds(a.box, first.Offset, first.Sum)
	return !here || m.WasCarried(first.Offset, first.From), err
}

// hasNewWords is for a line that has only its id and its words to be known by.
func (a *arrivals) hasNewWords(text []byte) (bool, error) {
	if a.words == nil {
		m, err := mailbox.Open(a.box)
		if err != nil {
			return false, err
		}
		defer m.Close()
		a.words = map[uint64]bool{}
		_, err = m.Forward(store.Position{}, func(in *mailbox.Mailbox, line inbox.Line) bool {
			// A line that was carried away from here has been seen, but not delivered.
			if _, stamped := viaOf(line.Text); !stamped && !in.WasCarried(line.Offset, inbox.Parse(line.Text).From()) {
				a.words[maphash.Bytes(seed, line.Text)] = true
			}
			return true
		})
		if err != nil {
			return false, err
		}
	}
	sum := maphash.Bytes(seed, text)
	seen := a.words[sum]
	a.words[sum] = true
	return !seen, nil
}

// fail notes why the receiver has stopped.
func (a *arrivals) fail(err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.drained, a.failure = false, setback{err, cmp.Or(a.failure.at, time.Now())}
}

// deny notes that NATS has refused a publish for the lane, on which nothing waited.
func (a *arrivals) deny(subject string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.denial = setback{fmt.Errorf("cannot publish to %s: %w", subject, errDenied), time.Now()}
}

// look finds out what has become of the lines that have come. Behind a long
// backlog, it takes about a twentieth of the time.
func (a *arrivals) look() error {
	a.mu.Lock()
	err, last := a.load(), a.saved.Look
	a.mu.Unlock()
	start := time.Now()
	if err != nil || start.Before(a.nextLook) {
		return err
	}
	m, err := mailbox.Open(a.box)
	if err != nil {
		return err
	}
	defer m.Close()
	found := map[flowKey]store.States{}
	now, err := m.Changes(last, func(in *mailbox.Mailbox, line inbox.Line) bool {
		if via, ok := viaOf(line.Text); ok {
			state, key := in.DeliveryOf(in.Ref(line, via.From)), via.flowKey
			found[key] = found[key].Extend(store.StateFrom{From: via.Offset, State: string(state)}, store.StateFrom{From: via.Offset + 1})
		}
		return true
	})
	a.nextLook = start.Add(min(20*time.Since(start), 10*time.Second))
	if err != nil || now == last && a.file().Size() > 0 {
		return err
	}

	a.mu.Lock()
	defer a.mu.Unlock()
	if a.flows == nil { // a write has failed meanwhile
		return nil
	}
	for key, states := range found {
		flow := a.flow(key)
		states = slices.Clone(flow.States).Extend(states...)
		if !slices.Equal(flow.States, states) {
			flow.States, flow.told = states, time.Time{}
		}
	}
	a.saved.Look, a.saved.Flows = now, a.list()
	_ = a.file().Save(a.saved) // without it, the next start is only slower
	return nil
}

// list returns the flows, those first that have gone longest without a report.
func (a *arrivals) list() (flows []arrival) {
	for _, flow := range a.flows {
		flows = append(flows, *flow)
	}
	slices.SortFunc(flows, func(x, y arrival) int {
		return cmp.Or(x.told.Compare(y.told), cmp.Compare(x.Source, y.Source), cmp.Compare(x.From, y.From))
	})
	return flows
}
