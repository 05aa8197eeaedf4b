package host

import (
	"encoding/json/v2"
	"io"
	"os"

	"sidedoor/sanitize"
)

// decode reads what a host has written, as leniently as it may be spelled.
func decode[T any](data []byte) (value T, ok bool) {
	err := json.Unmarshal(data, &value, sanitize.Lenient)
	return value, err == nil
}

// tailOf returns the last bytes of a transcript, or nothing if that cannot be read.
func tailOf(path string, size int64) []byte {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	_, _ = file.Seek(-size, io.SeekEnd) // a shorter file is read from its top
	tail, _ := io.ReadAll(file)
	return tail
}
