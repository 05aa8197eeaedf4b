package sanitize

import (
	"bytes"
	"encoding/binary"
	"unicode/utf16"
	"unicode/utf8"
)

// withoutNeedlessEscapes spells a valid JSON string as a Text is spelled. The
// encoders of Python and Go write \uXXXX for many ordinary characters, and
// decoding the whole string to encode it again takes three times as long.
func withoutNeedlessEscapes(quoted []byte) string {
	var out []byte // nil until the first such escape
	copied := 0
	for at := 0; ; {
		if quoted[at] != '\\' {
			skip := bytes.IndexByte(quoted[at:], '\\')
			if skip < 0 {
				break
			}
			at += skip
		}
		r, width := unescape(quoted[at:])
		if r >= ' ' {
			if out == nil {
				out = make([]byte, 0, len(quoted))
			}
			if out = append(out, quoted[copied:at]...); r == '"' || r == '\\' {
				out = append(out, '\\')
			}
			out, copied = utf8.AppendRune(out, r), at+width
		}
		at += width
	}
	if out == nil {
		return string(quoted)
	}
	return string(append(out, quoted[copied:]...))
}

// unescape returns the width of the escape that begins s and, for the two kinds
// that can stand for an ordinary character, that character.
func unescape(s []byte) (r rune, width int) {
	switch s[1] {
	case '/':
		return '/', len(`\/`)
	case 'u':
		if r = fourHexDigits(s[2:]); utf16.IsSurrogate(r) {
			return utf16.DecodeRune(r, fourHexDigits(s[8:])), len(`\ud83d\ude00`)
		}
		return r, len(`\u00e9`)
	}
	return 0, len(`\n`)
}

func fourHexDigits(s []byte) rune {
	digits := binary.BigEndian.Uint32(s)
	n := digits&0x0f0f0f0f + digits>>6&0x01010101*9 // a letter has bit 6 set, and a is 1
	return rune(n>>12&0xf000 | n>>8&0xf00 | n>>4&0xf0 | n&0xf)
}
