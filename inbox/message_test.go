package inbox_test

import (
	"bytes"
	stdjson "encoding/json"
	"encoding/json/v2"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sidedoor/inbox"
	"sidedoor/sanitize"
)

func meta(t *testing.T, text string) (m inbox.Meta) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &m))
	return m
}

func TestNames(t *testing.T) {
	for _, name := range []string{"R&D", "dev.2", "部署", "..", strings.Repeat("x", 80)} {
		got, err := inbox.ParseName(" " + name + "\r\n")
		require.NoError(t, err)
		assert.EqualValues(t, name, got)
	}
	for _, name := range []string{"", " ", "a b", "x/../../esc", `a\b`, "a,b", "a;b", "*", "<a", "a>", `"a"`, "${LANE}", "a\x00", "a\u202e", "\xff", strings.Repeat("部", 27)} {
		_, err := inbox.ParseName(name)
		assert.Error(t, err, "%q", name)
	}
}

func TestTheLineWeWrite(t *testing.T) {
	m := inbox.NewMessage("alpha", "bravo", sanitize.NewText("a <b> & \"c\"\n部"), meta(t,
		`{"z": 9007199254740993, "from_lane": "x", "a": {"y": [1.50, null], "b": "\u003c"}, "to_lane": "x", "n": null}`))
	line, err := m.Encode()
	require.NoError(t, err)
	assert.Equal(t, `{"content":"a <b> & \"c\"\n部","meta":{"to_lane":"bravo","z":9007199254740993,"a":{"y":[1.50,null],"b":"<"},"n":null,"from_lane":"alpha"},"id":"`+m.ID+`","ts":"`+m.TS+"\"}\n", string(line))
	assert.Regexp(t, `^[a-z2-7]{12}$`, m.ID)
	assert.WithinDuration(t, time.Now(), m.Time(), time.Minute)
	assert.Equal(t, time.UTC, m.Time().Location())
}

func TestLimits(t *testing.T) {
	encode := func(text string, m inbox.Meta) ([]byte, error) {
		return inbox.NewMessage("a", "b", sanitize.NewText(text), m).Encode()
	}
	empty, err := encode("", nil)
	require.NoError(t, err)
	room := inbox.MaxLine + 1 - len(empty)
	line, err := encode(strings.Repeat("x", room), nil)
	require.NoError(t, err)
	assert.Len(t, line, inbox.MaxLine+1)
	_, err = encode(strings.Repeat("x", room+1), nil)
	require.ErrorIs(t, err, inbox.ErrTooLarge)

	nested := func(n int) inbox.Meta { return meta(t, `{"k":`+strings.Repeat("[", n)+strings.Repeat("]", n)+`}`) }
	_, err = encode("x", nested(62))
	require.NoError(t, err)
	_, err = encode("x", nested(63))
	require.ErrorContains(t, err, "64 levels")
}

func TestLinesWeRead(t *testing.T) {
	const raw = "the line itself"
	for _, c := range []struct{ line, content, meta, from, id string }{
		{`{"content":"hi","meta":{"from_lane":"a"},"id":"x","other":[1]}`, "hi", `{"from_lane":"a"}`, "a", "x"},
		{`{ "meta" : { "from_lane" : "\u0061" }, "content" : "" }`, "", `{"from_lane":"a"}`, "a", ""},
		{`{"content":7,"meta":{"from_lane":"a"},"id":12}`, raw, `{"from_lane":"a"}`, "a", "12"},
		{`{"Content":"hi","Meta":{"from_lane":"a"}}`, raw, `{}`, "", ""},
		{`{"content":"hi","meta":["from_lane"]}`, "hi", `{}`, "", ""},
		{`{"content":"hi","meta":{"from_lane":["a"]}}`, "hi", `{"from_lane":["a"]}`, "", ""},
		{`{"content":"hi","meta":{"from_lane":"a","k":1,"from_lane":"b"}}`, "hi", `{"from_lane":"b","k":1}`, "b", ""},
		{`{"content":"hi","meta":{"from_lane":"a"},"meta":null}`, "hi", `{}`, "", ""},
		{"{\"content\":\"a\xffb\\ud800\",\"meta\":{\"k\":\"\xff\"}}", "a\ufffdb\ufffd", "{\"k\":\"\ufffd\"}", "", ""},
		{`{"content":"hi","meta":{"from_lane":"a"}} and more`, raw, `{}`, "", ""},
		{`{"content":"hi","meta":{"from_lane":"a"}`, raw, `{}`, "", ""},
		{`{"content":"killed in mid-wr{"content":"next","meta":{"from_lane":"a"}}`, "next", `{"from_lane":"a"}`, "a", ""},
		{`{"content":"cut","meta":{"from_lane":"b",{"content":"next"}`, "next", `{}`, "", ""},
		{`{"con{"content":"next"}`, "next", `{}`, "", ""},
		{`{"content":"whole"}{"content":"next"}`, raw, `{}`, "", ""},
		{`see {"content":"next"}`, raw, `{}`, "", ""},
		{`null`, raw, `{}`, "", ""},
		{`"text"`, raw, `{}`, "", ""},
		{"plain \xff", "plain \ufffd", `{}`, "", ""},
	} {
		m := inbox.Parse([]byte(c.line))
		got, err := m.Meta.MarshalJSON()
		require.NoError(t, err)
		assert.Equal(t, []string{strings.Replace(c.content, raw, c.line, 1), c.meta, c.from, c.id}, []string{m.Content.String(), string(got), m.From(), m.ID}, c.line)
	}
}

func TestTimesAsScriptsWriteThem(t *testing.T) {
	want := time.Date(2027, 1, 2, 10, 0, 0, 0, time.UTC)
	for _, ts := range []string{"2027-01-02T10:00:00Z", "2027-01-02T15:30:00.000+05:30", "2027-01-02 10:00:00+00:00", "2027-01-02T11:00:00+0100"} {
		assert.Equal(t, want, inbox.Message{TS: ts}.Time().UTC(), ts)
	}
	assert.Zero(t, inbox.Message{TS: "2027-01-02T10:00:00"}.Time(), "with no zone it could be any of many")
}

// FuzzParse holds the parser against the standard library's, and against the writer.
func FuzzParse(f *testing.F) {
	f.Add([]byte(`{"content":"hi \u00e9","meta":{"from_lane":"a","n":[1e3,{"b":null}]},"id":"x","ts":"2027-01-02T03:04:05Z"}`))
	f.Add([]byte(`{"content":1,"content":"\ud800","meta":{"a":1,"a":"\n"}}`))
	f.Add([]byte("\xff{"))
	f.Fuzz(func(t *testing.T, line []byte) {
		m := inbox.Parse(line)
		require.True(t, utf8.ValidString(m.Content.String()))

		if !m.Raw && !stdjson.Valid(line) { // a message after the half that a killed sender left
			line = line[bytes.LastIndex(line, []byte(`{"content":`)):]
			require.True(t, stdjson.Valid(line))
		}
		var object, fields map[string]stdjson.RawMessage
		var content *string
		var from string
		if stdjson.Unmarshal(line, &object) == nil && stdjson.Unmarshal(object["content"], &content) == nil && content != nil {
			assert.Equal(t, *content, m.Content.String())
		} else {
			assert.Equal(t, string([]rune(string(line))), m.Content.String())
		}
		_ = stdjson.Unmarshal(object["meta"], &fields)
		_ = stdjson.Unmarshal(fields["from_lane"], &from)
		assert.Equal(t, from, m.From())
		assert.Len(t, m.Meta, len(fields))

		if again, err := m.Encode(); err == nil {
			require.True(t, stdjson.Valid(again))
			require.Equal(t, 1, strings.Count(string(again), "\n"))
			twice, err := inbox.Parse(again).Encode()
			require.NoError(t, err)
			assert.Equal(t, string(again), string(twice))
		}
	})
}

func TestASendersEscapesDoNotCountAgainstTheLimit(t *testing.T) {
	for n, want := range map[int]error{400_000: nil, 500_000: inbox.ErrTooLarge} {
		var text sanitize.Text
		require.NoError(t, json.Unmarshal([]byte(`"`+strings.Repeat(`\u00e9`, n)+`"`), &text))
		line, err := inbox.NewMessage("arch", "dev", text, nil).Encode()
		if require.ErrorIs(t, err, want); err == nil {
			assert.Equal(t, strings.Repeat("é", n), inbox.Parse(line).Content.String())
		}
	}
}
