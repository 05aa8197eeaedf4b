package inbox

// Attach stores what is too large for the message with an id, and returns its path.
func (b Box) Attach(id string, body []byte) (path string, err error) {
	r := b.record(kind("body-" + id))
	if err = r.replace(body); err == nil {
		err = b.Folder.sync()
	}
	return r.path, explain(err)
}
