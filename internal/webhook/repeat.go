package webhook

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"slices"

	"sidedoor/inbox"
	"sidedoor/internal/store"
)

var errKeyUsed = errors.New("another body was stored under this Idempotency-Key or X-GitHub-Delivery, so this one was not; send it under a new key")

func (d delivery) digest() string {
	sum := sha256.Sum256(d.body)
	return hex.EncodeToString(sum[:8])
}

// repeats reports whether the message that has a delivery's key was made of the same body.
func (d delivery) repeats(first inbox.Message) bool {
	if digest := first.Meta.String(keyDigest); digest != "" {
		return digest == d.digest()
	}
	// With no digest, the message is the body, or is from a release that wrote none.
	return first.Meta.String(keyPath) != "" || first.Content.String() == string(d.content())
}

// find returns the lane's latest message with an id, or nil if it has been deleted.
func find(box store.Box, id string) (*inbox.Message, error) {
	// The inbox in use comes first, so that one which is set aside just now is in the listing.
	if found, err := findIn(box, id); found != nil || err != nil {
		return found, err
	}
	files, err := box.Files()
	for _, old := range slices.Backward(files.Olds()) {
		if found, err := findIn(old, id); found != nil || err != nil {
			return found, err
		}
	}
	return nil, err
}

func findIn(box store.Box, id string) (found *inbox.Message, err error) {
	file, err := box.Open()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	_, err = file.Backward(func(line inbox.Line) bool {
		if bytes.Contains(line.Text, []byte(id)) {
			if message := inbox.Parse(line.Text); message.ID == id {
				found = &message
			}
		}
		return found == nil
	})
	return found, err
}
