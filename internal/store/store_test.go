package store_test

import (
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sidedoor/allowlist"
	"sidedoor/inbox"
	"sidedoor/internal/disk"
	"sidedoor/internal/store"
)

func TestANameThatWindowsForbidsInAFileIsALaneEverywhere(t *testing.T) {
	box := store.BoxOf(inbox.Folder(t.TempDir()), "a:b?c|d")
	require.NoError(t, box.Append([]byte("one\n")))
	require.NoError(t, box.SaveCard(store.Card{}))
	want := "chan-a:b?c|d-in.jsonl"
	if runtime.GOOS == "windows" {
		want = "chan-a\uf03ab\uf03fc\uf07cd-in.jsonl"
	}
	assert.FileExists(t, filepath.Join(string(box.Folder), want))

	for range 2 { // by its inbox too, and by its card alone
		names, err := store.Lanes(box.Folder)
		require.NoError(t, err)
		assert.Equal(t, []inbox.Name{box.Lane}, names)
		require.NoError(t, disk.Remove(box.Path))
	}
}

func TestAnInboxThatIsOpenCanBeSetAsideAndRemoved(t *testing.T) {
	box := boxWith(t, "one\n")
	file, err := box.Open()
	require.NoError(t, err)
	defer file.Close()
	old := box.Old(time.Now())
	require.NoError(t, box.MoveTo(old, file, file.Size()))
	require.NoError(t, box.Append([]byte("two\n")))
	assert.True(t, file.Superseded())
	assert.EqualValues(t, len("one\n"), old.Stat().Size)
	require.NoError(t, old.Remove())
}

func TestJournal(t *testing.T) {
	box := boxWith(t, "one\n")
	journal, path := box.RungJournal(), box.Path+".dev.sidedoor-offset"
	_, err := journal.Load()
	require.ErrorIs(t, err, fs.ErrNotExist)

	stop := inbox.Stop{Cursor: inbox.Cursor{Offset: 4, Hash: inbox.HashOf([]byte("one\n"))}}
	for _, bad := range []string{"", "{}", `{"offset":-1}`, `{"offset":"4"}`, `{"offset":1.5}`, `{"offset":4,"hash":"zz"}`, "null", strings.Repeat("x", 64), strings.Repeat("x", 5000)} {
		require.NoError(t, os.WriteFile(path, []byte(bad), 0o600))
		c, err := journal.Load()
		require.ErrorIs(t, err, store.ErrCorrupt, bad)
		assert.Zero(t, c)

		require.NoError(t, journal.Save(store.Journal{Cursor: stop.Cursor}))
		c, err = journal.Load()
		require.NoError(t, err)
		assert.Equal(t, stop.Cursor, c.Cursor)
	}

	require.NoError(t, os.WriteFile(path, []byte("\ufeff{\r\n  \"offset\": 4\r\n}"), 0o600))
	c, err := journal.Load()
	require.NoError(t, err)
	assert.Equal(t, store.Journal{Offset: 4}, c)
}

func TestLanesAreFoundByTheirFiles(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{
		"chan-a-in.jsonl", "chan-a-in.jsonl.a.sidedoor-offset", "chan-dev.2-in.jsonl.dev.2.sidedoor-card", "chan-x-in.jsonl-in.jsonl",
		"chan--in.jsonl", "chan-a b-in.jsonl", "chan-b-in.jsonl.c.sidedoor-card", "chan-b-in.jsonl.bak", "chan-.sidedoor-", "other",
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), nil, 0o600))
	}
	names, err := store.Lanes(inbox.Folder(dir))
	require.NoError(t, err)
	assert.Equal(t, []inbox.Name{"a", "dev.2", "x-in.jsonl"}, names)
}

func TestAskingWhetherALaneIsLiveDisturbsNobody(t *testing.T) {
	box := boxWith(t, "")
	lock, err := box.Claim()
	require.NoError(t, err)
	assert.True(t, box.Live())
	second, err := box.Claim()
	require.NoError(t, err)
	assert.Nil(t, second)
	lock.Release()

	var askers sync.WaitGroup
	for range 4 {
		askers.Go(func() {
			for range 500 {
				assert.False(t, box.Live())
			}
		})
	}
	askers.Wait()
}

func boxWith(t *testing.T, content string) store.Box {
	t.Helper()
	box := store.BoxOf(inbox.Folder(t.TempDir()), "dev")
	require.NoError(t, os.WriteFile(box.Path, []byte(content), 0o600))
	return box
}

func TestNoUpdateIsLost(t *testing.T) {
	file := store.Session[struct{ Words []string }](boxWith(t, ""))
	var writers sync.WaitGroup
	for range 4 {
		writers.Go(func() {
			for range 100 { // enough to outgrow the file several times
				assert.NoError(t, file.Update(func(value *struct{ Words []string }, _ error) error {
					value.Words = append(value.Words, "a word of some length")
					return nil
				}))
			}
		})
	}
	writers.Wait()
	value, err := file.Load()
	require.NoError(t, err)
	assert.Len(t, value.Words, 400)
}

func TestOldInboxesKeepTheirOrderWhenTheClockGoesBack(t *testing.T) {
	box := boxWith(t, "")
	ahead := box.Old(time.Now().Add(time.Hour).UTC().Truncate(time.Microsecond))
	require.NoError(t, os.WriteFile(ahead.Path, nil, 0o600))
	files, err := box.Files()
	require.NoError(t, err)
	assert.Greater(t, files.NextOld().Path, ahead.Path)
}

// The model has one set of senders for each offset.
func TestSpansAgreeWithAModel(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		var spans store.Spans
		var model [40]map[string]bool
		for range 12 {
			from := random.IntN(len(model))
			s := store.Span{From: int64(from), To: int64(from + random.IntN(len(model)-from+1)), Allow: allowlist.Parse([]string{"", "a", "b", "a,b"}[random.IntN(4)])}
			adds := random.IntN(3) > 0
			if adds {
				spans = spans.With(store.Sorted([]store.Span{s}))
			} else {
				spans = spans.Without(store.Sorted([]store.Span{s}))
			}
			for at := s.From; at < s.To; at++ {
				was := model[at]
				model[at] = map[string]bool{}
				for _, sender := range []string{"a", "b", "c"} {
					model[at][sender] = adds && (was[sender] || s.Allow.Admits(sender))
				}
			}
		}
		for _, sender := range []string{"a", "b", "c"} {
			reach := int64(len(model))
			for at := reach - 1; at >= 0; at-- {
				if !model[at][sender] {
					reach = at
				}
				require.Equal(t, model[at][sender], spans.Has(at, sender), spans)
				require.Equal(t, reach, spans.Reach(at, allowlist.List{sender}), spans)
			}
		}
	}
}

func TestALastCardIsNeverOutOfDate(t *testing.T) {
	box, last := boxWith(t, ""), &store.LastCard{}
	for pid := range 40 {
		require.NoError(t, box.SaveCard(store.Card{PID: pid}))
		if pid%4 == 0 { // so that it is kept
			then := time.Now().Add(time.Duration(pid-100) * time.Hour)
			require.NoError(t, os.Chtimes(box.Beside("card"), then, then))
		}
		for range 2 {
			card, err := last.Of(box)
			require.NoError(t, err)
			require.Equal(t, pid, card.PID)
		}
	}
}
