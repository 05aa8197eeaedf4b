package asks

import (
	"os"
	"sync"
	"time"

	"sidedoor/inbox"
)

// lastListing spares listing a folder that has not changed, which in a crowded
// /tmp costs more than all the rest.
var lastListing struct {
	sync.Mutex
	folder   inbox.Folder
	modified time.Time
	names    []inbox.Name
}

func lanesOf(folder inbox.Folder) ([]inbox.Name, error) {
	last := &lastListing
	last.Lock()
	defer last.Unlock()
	info, statErr := os.Stat(string(folder))
	if statErr == nil && last.folder == folder && info.ModTime().Equal(last.modified) {
		return last.names, nil
	}
	// A folder's time moves in steps, so one that has just changed can change again unseen.
	settled := statErr == nil && time.Since(info.ModTime()) > 2*time.Second
	names, err := folder.Lanes()
	if settled && err == nil {
		last.folder, last.modified, last.names = folder, info.ModTime(), names
	}
	return names, err
}
