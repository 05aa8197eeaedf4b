package frame

import (
	"strings"
	"unicode/utf8"

	"sidedoor/internal/mailbox"
)

// Split cuts text into parts that each cost at most size, and that give the text
// when joined. It cuts after a line where that wastes little, and never in a character.
func Split(text string, size int) (parts []string) {
	for text != "" {
		end := min(len(text), size)
		for mailbox.Cost(text[:end]) > size {
			end -= end / 8
		}
		if line := strings.LastIndexByte(text[:end], '\n'); end < len(text) && line > end*3/4 {
			end = line + 1
		}
		for back := 1; back < utf8.UTFMax && end < len(text) && !utf8.RuneStart(text[end]); back++ {
			end--
		}
		parts, text = append(parts, text[:end]), text[end:]
	}
	return parts
}
