package inbox_test

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"sidedoor/inbox"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line can still choose another
	os.Exit(m.Run())
}

func boxWith(t *testing.T, content string) inbox.Box {
	t.Helper()
	box := inbox.Folder(t.TempDir()).Box("dev")
	require.NoError(t, os.WriteFile(box.Path, []byte(content), 0o600))
	return box
}

// scan returns the lines after from, with "!offset" for each that is skipped.
func scan(t require.TestingT, box inbox.Box, from inbox.Cursor) (lines []string, stop inbox.Stop) {
	file, err := box.Open()
	require.NoError(t, err)
	defer file.Close()
	stop, err = file.Scan(from, func(line inbox.Line) bool {
		if line.Fault != nil {
			line.Text = fmt.Append(nil, "!", line.Offset)
		}
		lines = append(lines, string(line.Text))
		return true
	})
	require.NoError(t, err)
	return lines, stop
}

func TestLinesAsPeopleSaveThem(t *testing.T) {
	atLimit := strings.Repeat("x", inbox.MaxLine)
	for name, c := range map[string]struct {
		content    string
		lines      []string
		unfinished bool
	}{
		"marks and spaces":       {"\ufeffa\r\n\n \t\r\n  b  \n\ufeff\ufeff c\n", []string{"a", "b", "c"}, false},
		"half a line":            {"a\n{\"content\":\"b", []string{"a"}, true},
		"half with a brace last": {`{"meta":{}`, nil, true},
		"text with no newline":   {"a", nil, true},
		"at the limit":           {"\ufeff" + atLimit + "\r\nb\n", []string{atLimit, "b"}, false},
		"just over":              {"a\n" + atLimit + "x\nb\n", []string{"a", "!2", "b"}, false},
		"far over":               {"a\n" + strings.Repeat(atLimit, 5) + "\nb\n", []string{"a", "!2", "b"}, false},
		"UTF-16":                 {"\xff\xfe{\x00}\x00\r\x00\n\x00", []string{"!0"}, false},
		"zeros from a crash":     {"a\n\x00\x00\x00\x00\nb\n", []string{"a", "!2", "b"}, false},
	} {
		lines, stop := scan(t, boxWith(t, c.content), inbox.Cursor{})
		assert.Equal(t, c.lines, lines, name)
		assert.Equal(t, c.unfinished, stop.Unfinished, name)
	}
}

func TestAWholeObjectGetsItsNewline(t *testing.T) {
	box := boxWith(t, "a\n{\"content\":\"b\"}")
	lines, stop := scan(t, box, inbox.Cursor{})
	assert.Equal(t, []string{"a", `{"content":"b"}`}, lines)
	data, err := os.ReadFile(box.Path)
	require.NoError(t, err)
	assert.Equal(t, "a\n{\"content\":\"b\"}\n", string(data))
	assert.EqualValues(t, len(data), stop.Cursor.Offset)
}

func TestAnOversizedLineIsSkippedOnceWhileItGrows(t *testing.T) {
	box := boxWith(t, strings.Repeat("x", 3*inbox.MaxLine))
	lines, stop := scan(t, box, inbox.Cursor{})
	assert.Equal(t, []string{"!0"}, lines)
	require.NoError(t, box.Append([]byte("next\n")))
	lines, _ = scan(t, box, stop.Cursor)
	assert.Equal(t, []string{"next"}, lines)
}

func TestTheOriginalsOffsetIsTrustedFromTheStartOfItsLine(t *testing.T) {
	box := boxWith(t, "one\ntwo\nthree\n")
	for offset, want := range map[int64][]string{
		4: {"two", "three"}, 6: {"two", "three"}, 8: {"three"}, 14: nil, 15: {"one", "two", "three"}, 1<<63 - 1: {"one", "two", "three"},
	} {
		lines, _ := scan(t, box, inbox.Cursor{Offset: offset})
		assert.Equal(t, want, lines, offset)
	}
}

func TestAppendStartsANewLineAfterAFragment(t *testing.T) {
	box := boxWith(t, `{"content":"ha`)
	require.NoError(t, box.Append([]byte("whole\n")))
	lines, _ := scan(t, box, inbox.Cursor{})
	assert.Equal(t, []string{`{"content":"ha`, "whole"}, lines)
}

func TestAppendsStayWholeBesideAWriterOfFragments(t *testing.T) {
	box := boxWith(t, "")
	other, err := os.OpenFile(box.Path, os.O_WRONLY|os.O_APPEND, 0)
	require.NoError(t, err)
	defer other.Close()
	var stored sync.Map
	var writers sync.WaitGroup
	for w := range 4 {
		writers.Go(func() {
			for i := range 100 {
				_, _ = other.WriteString("half")
				if line := fmt.Sprint("line ", w, " ", i); box.Append([]byte(line+"\n")) == nil {
					stored.Store(line, true)
				}
			}
		})
	}
	writers.Wait()
	lines, _ := scan(t, box, inbox.Cursor{})
	count := 0
	for line := range stored.Range {
		count++
		assert.Contains(t, lines, line)
	}
	assert.Greater(t, count, 300)
}

func TestBackwardFindsTheLastLines(t *testing.T) {
	box := boxWith(t, "")
	rapid.Check(t, func(t *rapid.T) {
		var content strings.Builder
		var counted []string
		for i, size := range rapid.SliceOf(rapid.SampledFrom([]int{0, 1, 300, 5000, 16384, 70_000})).Draw(t, "sizes") {
			line := fmt.Sprint(rapid.SampledFrom([]string{"y", "n"}).Draw(t, "counts"), i, strings.Repeat(".", size))
			content.WriteString(line + "\n\n")
			if line[0] == 'y' {
				counted = append(counted, line)
			}
		}
		require.NoError(t, os.WriteFile(box.Path, []byte(content.String()+"y, unfinished"), 0o600))
		file, err := box.Open()
		require.NoError(t, err)
		defer file.Close()

		n := rapid.IntRange(1, 12).Draw(t, "n")
		var got []string
		_, err = file.Backward(func(line inbox.Line) bool {
			if line.Text[0] == 'y' {
				got = slices.Insert(got, 0, string(line.Text))
			}
			return len(got) < n
		})
		require.NoError(t, err)
		assert.Equal(t, strings.Join(counted[max(0, len(counted)-n):], "\n"), strings.Join(got, "\n"))
	})
}

func TestARewriteNeverSplicesTwoLines(t *testing.T) {
	box := boxWith(t, "")
	writer, err := os.OpenFile(box.Path, os.O_WRONLY, 0)
	require.NoError(t, err)
	defer writer.Close()
	file, err := box.Open()
	require.NoError(t, err)
	defer file.Close()

	var done atomic.Bool
	go func() {
		defer done.Store(true)
		for range 20_000 {
			for _, text := range []string{"half", "a whole line\n"} {
				_ = writer.Truncate(0)
				_, _ = writer.WriteAt([]byte(text), 0)
			}
		}
	}()
	seen := map[string]bool{}
	for !done.Load() {
		batch, err := file.Read(inbox.Cursor{})
		require.NoError(t, err)
		for _, line := range batch.Lines {
			seen[string(line.Text)] = true
		}
	}
	delete(seen, "a whole line")
	assert.Empty(t, seen)
}
