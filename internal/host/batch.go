package host

import (
	"fmt"
	"regexp"
	"strings"
)

// maxBatchLine is the longest line that cmd.exe takes.
const maxBatchLine = 8191

// batchLine returns the command line with which cmd.exe runs a batch file that hands
// its arguments on to a program.
//
// cmd.exe reads the line, and then the batch file's own. Each time, it obeys & | < > ^
// outside quotes, and knows no \". So each word is quoted, and a quote in it is
// doubled. Nothing keeps it from expanding %NAME%, so each % is followed by an
// expansion to nothing, which breaks the name up.
func batchLine(words []string) (string, error) {
	quoted := make([]string, len(words))
	beforeQuote := regexp.MustCompile(`(\\*)("|$)`) // where the program takes backslashes for escapes
	for i, word := range words {
		if strings.ContainsAny(word, "\r\n") {
			return "", fmt.Errorf("cmd.exe, which runs %s, cannot pass on a line break; put that argument on one line", words[0])
		}
		quoted[i] = `"` + strings.ReplaceAll(beforeQuote.ReplaceAllString(word, "$1$1$2$2"), "%", "%%cd:~0,0%") + `"`
	}
	line := `cmd.exe /d /e:on /v:off /s /c "` + strings.Join(quoted, " ") + `"`
	if len(line) > maxBatchLine {
		return "", fmt.Errorf("the command line is too long for cmd.exe, which runs %s; shorten your arguments, or name the host's .exe", words[0])
	}
	return line, nil
}
