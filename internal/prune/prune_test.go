package prune

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sidedoor/allowlist"
	"sidedoor/inbox"
	"sidedoor/internal/mailbox"
	"sidedoor/internal/store"
)

const day = 24 * time.Hour

func newBox(t *testing.T) store.Box {
	box := store.BoxOf(inbox.Folder(t.TempDir()), "dev")
	require.NoError(t, box.Create())
	return box
}

func setAge(t *testing.T, path string, age time.Duration) {
	require.NoError(t, os.Chtimes(path, time.Time{}, time.Now().Add(-age)))
}

// send stores a message that was sent some time ago.
func send(t *testing.T, box store.Box, id string, age time.Duration) {
	sent := time.Now().Add(-age).UTC().Format(time.RFC3339)
	require.NoError(t, box.Append(fmt.Appendf(nil, `{"content":"words","meta":{"from_lane":"arch"},"id":%q,"ts":%q}`+"\n", id, sent)))
}

func readAll(t *testing.T, box store.Box) {
	m, err := mailbox.Open(box)
	require.NoError(t, err)
	defer m.Close()
	var refs []mailbox.Ref
	_, err = m.Forward(store.Position{}, func(in *mailbox.Mailbox, line inbox.Line) bool {
		refs = append(refs, in.Ref(line, "arch"))
		return true
	})
	require.NoError(t, err)
	for _, ref := range refs {
		require.NoError(t, m.MarkReadAlone(ref))
	}
}

func attach(t *testing.T, box store.Box, id string, size int, age time.Duration) {
	path, err := box.Attach(id, make([]byte, size))
	require.NoError(t, err)
	setAge(t, path, age)
}

func bodyIDs(t *testing.T, box store.Box) (ids []string) {
	files, err := box.Files()
	require.NoError(t, err)
	for _, body := range files.Bodies() {
		ids = append(ids, body.ID)
	}
	return ids
}

func pruneOne(t *testing.T, box store.Box, keep time.Duration) Result {
	results, err := Lanes(t.Context(), box.Folder, []inbox.Name{box.Lane}, keep)
	require.NoError(t, err)
	require.NoError(t, results[0].Err)
	return results[0]
}

func TestWhichBodiesAreDeleted(t *testing.T) {
	for name, c := range map[string]struct {
		message          string // read, unread, or empty for none
		sent, file, keep time.Duration
		deleted          int
	}{
		"read, and older than keep":          {"read", 3 * day, 3 * day, 2 * day, 1},
		"read, and newer than keep":          {"read", day, day, 2 * day, 0},
		"read long ago, its file kept fresh": {"read", 3 * day, 0, 2 * day, 1},
		"read, and dated in the future":      {"read", -day, 3 * day, 2 * day, 1},
		"unread, however old":                {"unread", 9 * day, 9 * day, 0, 0},
		"its message may be on its way":      {"", 0, leftoverAge / 2, 0, 0},
		"its message never came":             {"", 0, 2 * leftoverAge, 0, 1},
		"no message, but newer than keep":    {"", 0, day, 2 * day, 0},
	} {
		t.Run(name, func(t *testing.T) {
			box := newBox(t)
			attach(t, box, "a", 1, c.file)
			if c.message != "" {
				send(t, box, "a", c.sent)
			}
			if c.message == "read" {
				readAll(t, box)
			}
			assert.Equal(t, c.deleted, pruneOne(t, box, c.keep).Bodies)
			assert.Len(t, bodyIDs(t, box), 1-c.deleted)
		})
	}
}

func TestABodyWhoseMessageHasNoTimeGoesByItsFile(t *testing.T) {
	box := newBox(t)
	attach(t, box, "a", 1, day)
	require.NoError(t, box.Append([]byte(`{"content":"words","meta":{"from_lane":"arch"},"id":"a"}`+"\n")))
	readAll(t, box)
	assert.Zero(t, pruneOne(t, box, 2*day).Bodies)
	assert.Equal(t, 1, pruneOne(t, box, day/2).Bodies)
}

func TestTrimDeletesTheOldestReadBodiesAndNoMore(t *testing.T) {
	for name, c := range map[string]struct {
		limit Usage
		left  []string
	}{
		"at both limits":    {Usage{3, 30}, []string{"new", "old", "unread"}},
		"one file too many": {Usage{2, 30}, []string{"new", "unread"}},
		"one byte too many": {Usage{3, 29}, []string{"new", "unread"}},
		"no room at all":    {Usage{}, []string{"unread"}},
	} {
		t.Run(name, func(t *testing.T) {
			box := newBox(t)
			send(t, box, "old", 2*day)
			send(t, box, "new", day)
			readAll(t, box)
			send(t, box, "unread", 3*day)
			for _, id := range []string{"new", "old", "unread"} {
				attach(t, box, id, 10, 0)
			}
			usage, err := Trim(box, c.limit)
			require.NoError(t, err)
			assert.Equal(t, Usage{len(c.left), int64(10 * len(c.left))}, usage)
			assert.ElementsMatch(t, c.left, bodyIDs(t, box))
		})
	}
}

func TestAReadInboxIsLeftInUse(t *testing.T) {
	for why, change := range map[string]func(store.Box) error{
		"lives on another machine": func(box store.Box) error { return box.SaveCard(store.Card{Remote: &store.Remote{}}) },
		"has no newline yet": func(box store.Box) error {
			whole, _ := os.ReadFile(box.Path)
			return os.WriteFile(box.Path, append(whole, "half"...), 0o600)
		},
	} {
		t.Run(why, func(t *testing.T) {
			box := newBox(t)
			send(t, box, "a", day)
			readAll(t, box)
			require.NoError(t, change(box))
			size := box.Stat().Size
			assert.ErrorContains(t, pruneOne(t, box, 0).Left, why)
			assert.Equal(t, size, box.Stat().Size)
		})
	}
}

func TestKeepCountsFromWhenAnInboxWasSetAside(t *testing.T) {
	box := newBox(t)
	send(t, box, "a", 9*day)
	setAge(t, box.Path, 9*day)
	readAll(t, box)
	result := pruneOne(t, box, 2*day)
	assert.Positive(t, result.SetAside)
	assert.Zero(t, result.Inboxes)

	files, err := box.Files()
	require.NoError(t, err)
	setAge(t, files.Olds()[0].Path, 3*day)
	assert.Equal(t, 1, pruneOne(t, box, 2*day).Inboxes)
}

// ask stores one from arch.
func ask(t *testing.T, box store.Box) {
	require.NoError(t, box.Append([]byte(`{"content":"do it","meta":{"from_lane":"arch"},"id":"task","kind":"ask"}`+"\n")))
}

func blockArch(t *testing.T, box store.Box) {
	require.NoError(t, box.SaveCard(store.Card{Allow: allowlist.Parse("test")}))
}

func TestMailThatSomeoneStillNeedsIsNeitherPrunedNorForgotten(t *testing.T) {
	for why, fill := range map[string]func(*testing.T, store.Box){
		"unread": func(t *testing.T, box store.Box) { send(t, box, "a", day) },
		"1 ask open": func(t *testing.T, box store.Box) {
			ask(t, box)
			readAll(t, box)
		},
		"had to be skipped": func(t *testing.T, box store.Box) { require.NoError(t, box.Append([]byte("h\x00i\x00\n"))) },
	} {
		t.Run(why, func(t *testing.T) {
			box := newBox(t)
			fill(t, box)
			size := box.Stat().Size
			assert.ErrorContains(t, pruneOne(t, box, 0).Left, why)
			assert.ErrorContains(t, Forget(t.Context(), box, false), why)
			assert.Equal(t, size, box.Stat().Size)

			require.NoError(t, Forget(t.Context(), box, true))
			assert.ErrorContains(t, RequireFiles(box.Folder, []inbox.Name{box.Lane}), "has no files")
		})
	}
}

func TestAnInboxInWhichAnotherProgramKeepsItsPlaceIsLeft(t *testing.T) {
	box := newBox(t)
	send(t, box, "a", day)
	readAll(t, box)
	require.NoError(t, os.WriteFile(box.Path+".poll-cursor", nil, 0o600))
	assert.ErrorContains(t, pruneOne(t, box, 0).Left, "another program")
}

func TestABlockedAskIsNotForgottenButIsPrunedCountedAndDeclined(t *testing.T) {
	box := newBox(t)
	blockArch(t, box)
	require.NoError(t, box.Of("arch").Create())
	ask(t, box)
	require.Error(t, Forget(t.Context(), box, false))

	result := pruneOne(t, box, day)
	assert.Positive(t, result.SetAside)
	assert.Contains(t, result.Blocked, "1 line, from arch")
	told, err := os.ReadFile(box.Of("arch").Path)
	require.NoError(t, err)
	assert.Contains(t, string(told), `"kind":"decline"`)
}

func TestTheBodyOfABlockedMessageStaysWhileAWiderListCanDeliverIt(t *testing.T) {
	box := newBox(t)
	blockArch(t, box)
	send(t, box, "a", day)
	attach(t, box, "a", 1, day)
	left, err := Trim(box, Usage{})
	require.NoError(t, err)
	assert.Equal(t, 1, left.Files)
	assert.ErrorContains(t, Forget(t.Context(), box, false), "the allowlist blocked")
}

func TestALiveLaneIsNotForgottenEvenByForce(t *testing.T) {
	box := newBox(t)
	claim, err := box.Claim()
	require.NoError(t, err)
	defer claim.Release()
	assert.ErrorContains(t, Forget(t.Context(), box, true), "is live")
}
