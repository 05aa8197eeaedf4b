package lane

import "sidedoor/inbox"

// reread shows the latest messages. Held to one page, it keeps the newest.
func (l *Lane) reread(o ReadOptions, deliver func(Mail) error) (taken Taken, err error) {
	v, file, err := l.open(l.Name)
	if err != nil {
		return taken, err
	}
	defer file.Close()
	n := o.Last
	if o.OnePage {
		n = min(n, PageSize/pageCost(inbox.Line{})+1)
	}
	from, err := file.Rewind(n, func(line inbox.Line) bool { return admits(v.gate, line) })
	if err != nil {
		return taken, err
	}
	cut := false
	if o.OnePage {
		if from, cut, err = lastPage(file, v, from); err != nil {
			return taken, err
		}
	}
	for more := true; more && err == nil; {
		var mail Mail
		if mail, from, err = nextPage(file, v.gate, nil, from); err == nil {
			// Mail that came since the rewind is not among the last n.
			mail.Messages = mail.Messages[:min(len(mail.Messages), n-taken.Messages)]
			taken.Messages += len(mail.Messages)
			more = mail.More && !o.OnePage && taken.Messages < n
			mail.More = more || cut
			err = deliver(mail)
		}
	}
	return taken, err
}

// lastPage moves from forward until what follows it fits on one page.
func lastPage(file *inbox.File, v view, from inbox.Cursor) (_ inbox.Cursor, moved bool, err error) {
	excess, left := -PageSize, 0
	_, err = file.Scan(from, func(line inbox.Line) bool {
		if admits(v.gate, line) {
			excess, left = excess+pageCost(line), left+1
		}
		return true
	})
	if err != nil || excess <= 0 || left == 1 {
		return from, false, err
	}
	stop, err := file.Scan(from, func(line inbox.Line) bool {
		if excess <= 0 || left == 1 {
			return false
		}
		if admits(v.gate, line) {
			excess, left = excess-pageCost(line), left-1
		}
		return true
	})
	return stop.Cursor, true, err
}
