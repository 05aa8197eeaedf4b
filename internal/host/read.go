package host

import (
	"encoding/binary"
	"encoding/json/v2"
	"io"
	"os"
	"strings"
	"syscall"

	"sidedoor/sanitize"
)

// Decode reads what a host has written, as leniently as it may be spelled.
func Decode[T any](data []byte) (value T, ok bool) {
	err := json.Unmarshal(data, &value, sanitize.Lenient)
	return value, err == nil
}

// TailOf returns the last bytes of a transcript, or nothing if that cannot be read.
func TailOf(path string, size int64) []byte {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	_, _ = file.Seek(-size, io.SeekEnd) // a shorter file is read from its top
	tail, _ := io.ReadAll(file)
	return tail
}

// PeerPID returns the process at the other end of a Unix socket, or zero.
func PeerPID(conn syscall.Conn) (pid int) {
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { pid = socketPeer(int(fd)) })
	}
	return pid
}

// parseProcArgs reads what macOS says of a process: the number of its arguments, its
// program's path with padding, and then the arguments and the environment.
func parseProcArgs(data []byte) []string {
	if len(data) < 4 {
		return nil
	}
	_, rest, _ := strings.Cut(string(data[4:]), "\x00")
	words := strings.Split(strings.TrimLeft(rest, "\x00"), "\x00")
	if count := int(binary.NativeEndian.Uint32(data)); count > 0 && count < len(words) {
		return words[:count]
	}
	return nil
}
