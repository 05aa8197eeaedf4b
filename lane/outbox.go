package lane

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"sidedoor/inbox"
	"sidedoor/tailer"
)

// An Outbox is the local inbox of a lane that lives on another machine. A bridge
// stands in for the lane: it holds the lock, keeps the card, and is the reader.
type Outbox struct {
	mu      sync.Mutex
	session *Session
}

// Outbox takes over a lane's inbox for a bridge.
func (l *Lane) Outbox(name inbox.Name) (*Outbox, error) {
	standIn := New(Settings{Name: name, Folder: l.Folder}, l.log.With().Str("lane", string(name)).Logger())
	card := standIn.newCard()
	card.Remote = &inbox.Remote{Epoch: inbox.NewID()}
	old, _ := standIn.Box().Card()
	if old != nil {
		card.Allow = old.Allow
	}
	if old != nil && old.Remote != nil {
		card.Remote, old.Remote.Refused = old.Remote, nil
		if card.Remote.State != "" {
			card.Remote.State = string(Offline)
		}
	}
	s := &Session{lane: standIn, card: card}
	if err := s.keep(); err != nil {
		return nil, err
	}
	if s.lock == nil {
		return nil, fmt.Errorf("lane %s is live in %s, or another bridge forwards it; end that, or take the lane out of --remote", name, l.Folder)
	}
	return &Outbox{session: s}, nil
}

// Update changes what the card says of the lane.
func (o *Outbox) Update(change func(*inbox.Card)) {
	o.mu.Lock()
	defer o.mu.Unlock()
	s := o.session
	card, remote := s.card, *s.card.Remote
	card.Remote = &remote
	change(&card)
	s.card = card
	s.keeping.report(s.lane.log, s.keep())
}

// A Parcel is one line on its way, with its newline and, if there was room, an id.
type Parcel struct {
	From string
	Line []byte
}

// Forward hands each batch of lines to carry until ctx ends. A batch for which
// carry fails, or that a crash interrupts, comes again with the same ids.
func (o *Outbox) Forward(ctx context.Context, carry func([]Parcel) error) error {
	l := o.session.lane
	l.pinReadCursor(ctx)
	tail, err := tailer.Resume(l.Box(), l.Box().ReadJournal().Unsynced(), l.log)
	if err != nil {
		return err
	}
	defer tail.Close()
	watcher, err := l.watchInbox()
	if err != nil {
		return err
	}
	defer watcher.Close()

	var carrying trouble
	for ctx.Err() == nil {
		err := tail.Drain(ctx, func(_ *inbox.File, batch inbox.Batch) (inbox.Cursor, error) {
			if batch.Restarted {
				// Nothing is carried until the new start is journaled, or a crash
				// would give the same lines yet another epoch.
				o.Update(func(c *inbox.Card) { c.Remote.Epoch = inbox.NewID() })
				return batch.Start, nil
			}
			parcels, err := o.pack(batch.Lines)
			if err == nil {
				err = carry(parcels)
			}
			return batch.End, err
		})
		if ctx.Err() == nil {
			carrying.report(l.log, err)
		}
		_, _ = watcher.Wait(ctx)
	}
	return nil
}

func (o *Outbox) pack(lines []inbox.Line) (parcels []Parcel, err error) {
	o.mu.Lock()
	l, epoch := o.session.lane, o.session.card.Remote.Epoch
	kept := o.session.written != nil && o.session.written.Remote.Epoch == epoch
	o.mu.Unlock()
	if !kept {
		return nil, errors.New("the lane's card cannot be saved, so lines would change their ids at a restart; free some space")
	}
	for _, line := range lines {
		if line.Fault != nil {
			l.log.Warn().Msg(line.Skipped())
			continue
		}
		m := inbox.Parse(line.Text)
		parcel := Parcel{m.From(), append(append(make([]byte, 0, len(line.Text)+1), line.Text...), '\n')}
		if m.ID == "" {
			if withID, err := inbox.WithID(line.Text, inbox.DerivedID(fmt.Sprint(epoch, line.Offset))); err == nil {
				parcel.Line = withID
			}
		}
		parcels = append(parcels, parcel)
	}
	return parcels, nil
}
