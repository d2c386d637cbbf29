package output

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// Partial is a file on its way to its destination, which a later run can go on with.
type Partial struct {
	*stream
	path string
	file *os.File // locked
}

// OpenPartial opens the unfinished file for path, with whatever an earlier run left in it.
// What is written is compressed if the path ends in .gz. Call [Partial.Rewind] first.
func OpenPartial(path string) (*Partial, error) {
	mode := os.FileMode(0o666)
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm() // a private file stays private
	}
	target := resolve(path)
	if err := os.MkdirAll(filepath.Dir(target), 0o777); err != nil {
		return nil, err
	}
	file, err := openLocked(PartialPath(path), os.O_WRONLY|os.O_CREATE, mode)
	if err != nil {
		return nil, err
	}
	return &Partial{newStream(file, path), target, file}, nil
}

// PartialPath returns where the unfinished work for a path stands.
func PartialPath(path string) string { return resolve(path) + partialSuffix }

// Destination returns the file that Commit replaces, with links followed.
func (p *Partial) Destination() string { return p.path }

// Rewind drops all but the first bytes: none, or a count that Mark gave.
func (p *Partial) Rewind(bytes int64) error {
	_, err := p.file.Seek(bytes, io.SeekStart)
	p.empty = bytes == 0
	return cmp.Or(err, p.file.Truncate(bytes))
}

// Mark hands what has been written to the system, and returns the file's size. A compressed file's
// bytes depend on where its marks are, since each ends a member.
func (p *Partial) Mark() (int64, error) {
	if err := p.flush(); err != nil {
		return 0, err
	}
	return p.file.Seek(0, io.SeekCurrent)
}

// Sync makes the bytes before the last mark outlast a loss of power.
func (p *Partial) Sync() error { return p.file.Sync() }

// Commit moves the file to its destination.
func (p *Partial) Commit() error {
	if err := cmp.Or(p.finish(), p.Sync()); err != nil {
		return err
	}
	return os.Rename(p.file.Name(), p.path)
}

// Discard removes the unfinished file.
func (p *Partial) Discard() { _ = os.Remove(p.file.Name()) }

// Close gives up the lock, which must outlast Commit and Discard. Sync has reported on the data.
func (p *Partial) Close() { _ = p.file.Close() }

// stream buffers what goes to a file, and compresses it if the file's name asks for that.
type stream struct {
	file     io.Writer
	buffered *bufio.Writer
	zipped   *gzip.Writer // nil for a plain file
	empty    bool         // nothing has been written
	pending  bool         // something has, since the last flush
}

func newStream(file io.Writer, path string) *stream {
	s := &stream{file: file, empty: true}
	if strings.HasSuffix(path, ".gz") {
		s.zipped = gzip.NewWriter(file)
		file = s.zipped
	}
	s.buffered = bufio.NewWriterSize(file, 256<<10)
	return s
}

func (s *stream) Write(p []byte) (int, error) {
	if len(p) > 0 {
		s.empty, s.pending = false, true
	}
	return s.buffered.Write(p)
}

func (s *stream) flush() error {
	if err := s.buffered.Flush(); err != nil || s.zipped == nil || !s.pending {
		return err
	}
	defer s.zipped.Reset(s.file)
	s.pending = false
	return s.zipped.Close()
}

// finish gives even an empty compressed file a member.
func (s *stream) finish() error {
	s.pending = s.pending || s.empty
	return s.flush()
}
