package sanitize

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"unicode/utf16"
	"unicode/utf8"
)

// withoutNeedlessEscapes spells a valid JSON string as a Text is spelled. The
// encoders of Python and Go write \uXXXX for many ordinary characters, and
// decoding the whole string to encode it again takes three times as long.
func withoutNeedlessEscapes(quoted []byte) string {
	out, n := make([]byte, len(quoted)), 0
	for at := 0; at < len(quoted); {
		// Escapes stand close together, so eight bytes at a time beats a search and a copy.
		if at+8 <= len(quoted) {
			word := binary.LittleEndian.Uint64(quoted[at:])
			binary.LittleEndian.PutUint64(out[n:], word)
			plain := beforeBackslash(word)
			at, n = at+plain, n+plain
			if plain == 8 {
				continue
			}
		} else if quoted[at] != '\\' {
			out[n] = quoted[at]
			at, n = at+1, n+1
			continue
		}
		r, width := unescape(quoted[at:])
		switch {
		case r < ' ':
			n += copy(out[n:], quoted[at:at+width])
		case r == '"' || r == '\\':
			out[n], out[n+1] = '\\', byte(r)
			n += 2
		default:
			n += utf8.EncodeRune(out[n:], r)
		}
		at += width
	}
	return string(out[:n])
}

func hasNeedlessEscape(quoted []byte) bool {
	for {
		at := bytes.IndexByte(quoted, '\\')
		if at < 0 || quoted[at+1] == 'u' || quoted[at+1] == '/' {
			return at >= 0
		}
		quoted = quoted[at+2:]
	}
}

// beforeBackslash returns how many of a word's bytes come before its first backslash.
func beforeBackslash(word uint64) int {
	const ones = 0x0101010101010101
	word ^= '\\' * ones // which makes each backslash a zero byte
	return bits.TrailingZeros64((word-ones)&^word&(0x80*ones)) / 8
}

// unescape returns the width of the escape that begins s and, for the two kinds
// that can stand for an ordinary character, that character.
func unescape(s []byte) (r rune, width int) {
	switch s[1] {
	case '/':
		return '/', len(`\/`)
	case 'u':
		r = fourHexDigits(s[2:])
		if utf16.IsSurrogate(r) {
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
