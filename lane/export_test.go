package lane

import "sidedoor/tailer"

// PollOnly turns file events off, as a fake clock cannot run beside them.
func (l *Lane) PollOnly() *Lane {
	l.newWatcher = tailer.NewPoller
	return l
}
