package inbox

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
	"time"

	"sidedoor/sanitize"
)

// The limits of one line, without its newline.
const (
	MaxLine  = 1_000_000 // bytes
	maxDepth = 64        // levels of JSON
	// MaxCarried is for a line that a bridge has stamped.
	MaxCarried = MaxLine + stampRoom
	stampRoom  = 512
)

// ErrTooLarge refuses a message whose line would pass MaxLine.
var ErrTooLarge = errors.New("the message is over the limit of 1,000,000 bytes a line; write it to a file and send the file's path")

// A Message is what one line of an inbox says.
type Message struct {
	Content sanitize.Text `json:"content"`
	Meta    Meta          `json:"meta"`
	ID      string        `json:"id"` // empty, like TS, on lines that other programs wrote
	TS      string        `json:"ts"`
	Labels
	// Raw is set if the line is no JSON object, and so can name no sender.
	Raw bool `json:"-"`
	// IsLine is set if the line has no content of its own, and so stands for it.
	IsLine bool `json:"-"`
	// Crossings counts the bridges that it came over, up to two.
	Crossings int `json:"-"`
}

const (
	idLength   = 12
	timeLayout = "2006-01-02T15:04:05.000000Z"
)

// NewID returns a short random id, of 60 bits.
func NewID() string { return strings.ToLower(rand.Text()[:idLength]) }

// DerivedID returns an id that is always the same for the same seed.
func DerivedID(seed string) string {
	sum := sha256.Sum256([]byte(seed))
	return strings.ToLower(base32.StdEncoding.EncodeToString(sum[:])[:idLength])
}

// NewMessage stamps a message. The stamps beat the same keys in meta.
func NewMessage(from, to Name, text sanitize.Text, meta Meta) Message {
	stamped := append(make(Meta, 0, len(meta)+2), StringField(KeyTo, string(to)))
	for _, field := range meta {
		if field.Key != KeyTo && field.Key != KeyFrom {
			stamped = append(stamped, field)
		}
	}
	return Message{
		Content: text,
		Meta:    append(stamped, StringField(KeyFrom, string(from))),
		ID:      NewID(),
		TS:      time.Now().UTC().Format(timeLayout),
	}
}

// From returns the sender that the message claims, unchecked, or "".
func (m Message) From() string { return m.Meta.String(KeyFrom) }

// ReplyTo returns the id of the message that this one answers, or "". A script may write it as a number.
func (m Message) ReplyTo() string {
	if i := m.Meta.index(KeyReplyTo); i >= 0 && !m.Meta[i].Value.IsNull() {
		return m.Meta[i].Value.Text().String()
	}
	return ""
}

// ShowID returns an id as one word, whatever a script has put in it.
func ShowID(id string) string {
	if IsName(id) {
		return id
	}
	return strconv.Quote(id)
}

// Sender returns a claimed sender in a form that is safe to show. A claim that
// is no lane name is not repeated, since it could be any text.
func Sender(claim string) string {
	switch {
	case claim == "":
		return "(no name)"
	case !IsName(claim):
		return "(invalid name)"
	}
	return claim
}

// Time returns when the message was sent, or the zero time if it does not say.
func (m Message) Time() time.Time {
	if m.TS == "" {
		return time.Time{}
	}
	// Scripts' date commands also write a space for the T, and +0100 for +01:00.
	ts := strings.Replace(m.TS, " ", "T", 1)
	t, err := time.Parse(time.RFC3339, ts)
	if err != nil {
		t, _ = time.Parse("2006-01-02T15:04:05Z0700", ts)
	}
	return t
}

// Encode returns the message as a line, with its newline.
func (m Message) Encode() ([]byte, error) {
	if 1+m.Meta.depth() > maxDepth {
		return nil, fmt.Errorf("meta nests past the limit of %d levels a line; flatten it, or write it to a file and send the file's path", maxDepth)
	}
	line := make([]byte, 0, m.Content.Size()+256)
	line = m.Content.AppendJSON(append(line, `{"content":`...))
	line = m.Meta.appendJSON(append(line, `,"meta":`...))
	line = appendString(append(line, `,"id":`...), m.ID)
	if m.TS != "" {
		line = appendString(append(line, `,"ts":`...), m.TS)
	}
	if m.Labels != (Labels{}) {
		labels, _ := json.Marshal(m.Labels, sanitize.Lenient) // strings and numbers cannot fail
		line = append(append(line, ','), labels[1:len(labels)-1]...)
	}
	line = append(line, '}')
	if len(line) > MaxLine { // escapes that the sender chose do not count against it
		if line, _ = jsontext.AppendFormat(nil, line, sanitize.Lenient); len(line) > MaxLine {
			return nil, ErrTooLarge
		}
	}
	return append(line, '\n'), nil
}

// IsStamped reports whether the id and the time are of the form that NewMessage gives them.
func (m Message) IsStamped() bool { return len(m.ID) == idLength && len(m.TS) == len(timeLayout) }

// hasStamps reports whether data holds an id and a time as Encode writes them.
// Unlike a script's words, those are never written twice.
func hasStamps(data []byte) bool { return stampedTS(data) != nil }

// stampedTS returns what follows the opening quote of the last such time, or nil.
func stampedTS(data []byte) []byte {
	const id, ts = `,"id":"`, `","ts":"`
	at := bytes.LastIndex(data, []byte(ts))
	if at < idLength || !bytes.HasSuffix(data[:at-idLength], []byte(id)) {
		return nil
	}
	return data[at+len(ts):]
}

// TimeOf is Parse(line).Time(), and much quicker on a line that Sidedoor wrote.
func TimeOf(line []byte) time.Time {
	if ts, rest, ok := bytes.Cut(stampedTS(line), []byte{'"'}); ok && bytes.Count(rest, []byte{'}'}) == 1 {
		return Message{TS: string(ts)}.Time()
	}
	return Parse(line).Time()
}

func appendString(dst []byte, s string) []byte {
	dst, _ = jsontext.AppendQuote(dst, s) // invalid UTF-8 is written as U+FFFD
	return dst
}

// Parse reads one trimmed line. It cannot fail: a line that is not an object
// with a string for its content is its own content, with any meta that it has.
func Parse(line []byte) Message { return parse(line).message }

func parse(line []byte) (p parsed) {
	// Text that a decoder has found sound can be kept as it is, so that comes first.
	if p.decode(line, strict) != nil {
		p = parsed{}
		if rest := afterFragment(line); p.decode(rest, sanitize.Lenient) != nil || len(rest) < len(line) && !p.hasContent {
			p = parsed{message: Message{Raw: true}}
		}
	}
	if !p.hasContent {
		p.message.Content, p.message.IsLine = sanitize.NewText(string(line)), true
	}
	return p
}

var strict = jsontext.AllowDuplicateNames(true)

// afterFragment returns the message at the end of a line that begins with half
// of another. A sender that is killed in mid-write leaves such a half, and a
// script or the original then appends straight after it.
func afterFragment(line []byte) []byte {
	const opening = `{"content":`
	at := bytes.LastIndex(line, []byte(opening))
	if at <= 0 || !bytes.HasPrefix(line, []byte(opening[:min(at, len(opening))])) || jsontext.Value(line).IsValid(sanitize.Lenient) {
		return line
	}
	if err := jsontext.NewDecoder(bytes.NewBuffer(line[:at:at]), sanitize.Lenient).SkipValue(); !errors.Is(err, io.ErrUnexpectedEOF) {
		return line
	}
	return line[at:]
}

type parsed struct {
	message    Message
	hasContent bool
}

// A decoder is used again, since making one costs as much as a short line does.
type decoder struct {
	jsontext.Decoder
	input bytes.Buffer
}

var decoders = sync.Pool{New: func() any { return new(decoder) }}

func (p *parsed) decode(line []byte, options jsontext.Options) error {
	d := decoders.Get().(*decoder)
	defer decoders.Put(d)
	d.input = *bytes.NewBuffer(line)
	d.Reset(&d.input, options)
	if err := p.read(&d.Decoder); err != nil || len(bytes.TrimSpace(line[d.InputOffset():])) == 0 {
		return err
	}
	return errNotObject
}

// read takes what it can use, and passes over values of other types.
func (p *parsed) read(dec *jsontext.Decoder) error {
	m, r := &p.message, sanitize.NewReader(dec)
	return eachMember(dec, func(name []byte) (err error) {
		key, kind := string(name), dec.PeekKind() // reading on spoils name
		switch key {
		case "content":
			if p.hasContent = kind == '"'; p.hasContent {
				m.Content, err = r.Text()
				return err
			}
		case "meta":
			if m.Meta = nil; kind == '{' {
				return m.Meta.read(r)
			}
		}
		value, err := r.Value()
		switch {
		case key == "id" && (kind == '"' || kind == '0'):
			m.ID = value.Text().String()
		case key == "ts" && kind == '"':
			m.TS = value.Text().String()
		case key == "via":
			m.Crossings++
		default:
			m.set(key, value)
		}
		return err
	})
}

// trim removes what editors and shells put around a line: byte order marks,
// carriage returns and spaces.
func trim(line []byte) []byte {
	for {
		rest, hadMark := bytes.CutPrefix(bytes.TrimSpace(line), []byte("\ufeff"))
		line = rest
		if !hadMark {
			return line
		}
	}
}
