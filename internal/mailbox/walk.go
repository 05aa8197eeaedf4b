package mailbox

import (
	"slices"

	"sidedoor/inbox"
	"sidedoor/internal/store"
)

// A Visit is shown a line as it stands in the file, with the mailbox that holds it, and returns
// false to stop. It can pass most lines over unparsed. Only what Entry gives of one may go further.
type Visit func(in *Mailbox, line inbox.Line) bool

// holds reports false for a line that came after its inbox was set aside. That
// line is the next inbox's.
func (m *Mailbox) holds(line inbox.Line) bool { return !m.Box.IsOld() || line.Offset < m.read.Offset }

// Scan shows visit each entry of this inbox after from. It stops at the end, or
// just before the first entry for which visit returns false.
func (m *Mailbox) Scan(from inbox.Cursor, visit func(Entry) bool) (inbox.Stop, error) {
	return m.file.Scan(from, func(line inbox.Line) bool { return m.holds(line) && visit(m.Entry(line)) })
}

// Forward shows visit each line after a position, which may be in an inbox that has since been
// set aside, and returns the position at which it stopped. Whatever keeps up with an inbox does so by this.
func (m *Mailbox) Forward(from store.Position, visit Visit) (store.Position, error) {
	var olds []store.Box
	if from.Edition < m.read.Edition {
		err := m.EachOld(func(old *Mailbox) (bool, error) {
			if old.read.Edition >= from.Edition {
				olds = append(olds, old.Box)
			}
			return old.read.Edition > from.Edition, nil
		})
		if err != nil {
			return from, err
		}
	}
	goOn := true
	forward := func(in *Mailbox) (store.Position, error) {
		start := from.Cursor
		if from.Edition != in.read.Edition {
			start = inbox.Cursor{}
		}
		stop, err := in.file.Scan(start, func(line inbox.Line) bool {
			goOn = !in.holds(line) || visit(in, line)
			return goOn
		})
		if err != nil {
			return from, err
		}
		return in.position(stop.Cursor), nil
	}
	for _, box := range slices.Backward(olds) {
		old, err := Open(box)
		if err != nil {
			return from, err
		}
		at, err := forward(old)
		if old.Close(); err != nil || !goOn {
			return at, err
		}
	}
	return forward(m)
}

// Backward shows visit each line of this inbox, the last one first. It returns the end of the inbox.
func (m *Mailbox) Backward(visit Visit) (inbox.Cursor, error) {
	return m.file.Backward(func(line inbox.Line) bool { return !m.holds(line) || visit(m, line) })
}

// History is Backward, and goes on into the inboxes that were set aside.
func (m *Mailbox) History(visit Visit) error {
	goOn := true
	backward := func(in *Mailbox) (bool, error) {
		_, err := in.Backward(func(in *Mailbox, line inbox.Line) bool {
			goOn = visit(in, line)
			return goOn
		})
		return goOn, err
	}
	if goOn, err := backward(m); !goOn || err != nil {
		return err
	}
	return m.EachOld(backward)
}

// EachOld opens the inboxes that were set aside, the newest first, while use returns true.
func (m *Mailbox) EachOld(use func(*Mailbox) (bool, error)) error {
	if m.read.Edition == 0 {
		return nil
	}
	files, err := m.Box.Files()
	if err != nil {
		return err
	}
	for _, box := range slices.Backward(files.Olds()) {
		old, err := Open(box)
		if err != nil {
			return err
		}
		goOn, err := use(old)
		if old.Close(); !goOn || err != nil {
			return err
		}
	}
	return nil
}

// Recent shows visit, the newest first, the messages among the lane's last thousand lines that may hold a
// word. What cannot be read is left out.
func (m *Mailbox) Recent(word string, visit func(Entry) bool) {
	const lines, inboxes = 1000, 3
	seen := 0
	_ = m.History(func(in *Mailbox, line inbox.Line) bool {
		seen++
		return seen <= lines && m.read.Edition-in.read.Edition < inboxes && (!line.MaySay(word) || visit(in.Entry(line)))
	})
}

// Recent is Mailbox.Recent for a mailbox that is not open.
func Recent(box store.Box, word string, visit func(Entry) bool) {
	if m, err := Open(box); err == nil {
		defer m.Close()
		m.Recent(word, visit)
	}
}

// Last shows visit the last n messages, read or not, oldest first. It includes a line that was passed
// for good as blocked, once the lane's list admits its sender: nothing else would bring that line back.
func (m *Mailbox) Last(n int, visit func(message inbox.Message, cost int) error) (failed error) {
	shows := func(in *Mailbox, line inbox.Line) bool {
		e := in.Entry(line)
		if e.Delivery != Blocked {
			return e.Delivery != Skipped
		}
		return (in == m || !m.gate.allow.Open()) && m.gate.admits(e.Offset, e.From)
	}
	var first store.Position
	found := 0
	err := m.History(func(in *Mailbox, line inbox.Line) bool {
		if shows(in, line) {
			first, found = in.Ref(line, "").Position, found+1
		}
		return found < n
	})
	if err != nil || found == 0 {
		return err
	}
	_, err = m.Forward(first, func(in *Mailbox, line inbox.Line) bool {
		if shows(in, line) { // mail that has come since is not among them
			found, failed = found-1, visit(inbox.Parse(line.Text), pageCost(line))
		}
		return found > 0 && failed == nil
	})
	if failed != nil {
		return failed
	}
	return err
}
