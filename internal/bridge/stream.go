package bridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"sidedoor/internal/problem"
)

// A stream has a size only if the account requires one. NATS reserves all of it, so
// it is modest. The least holds the longest line.
const (
	maxStreamBytes = 64 << 20
	minStreamBytes = 2 << 20
)

// These are JetStream's codes for errors that the client has no names for.
const (
	codeAccountFull    = 10002
	codeNoPeers        = 10005 // that are up and have room
	codeServerFull     = 10023
	codeTooManyStreams = 10027
	codeNoStorage      = 10047
	codeNotClustered   = 10074
	codeNotStored      = 10077
	codeSizeRequired   = 10113
	codeNoTier         = 10120
	codeTooManyUnacked = 10121
	codeStreamTooLarge = 10122
)

func hasCode(err error, codes ...jetstream.ErrorCode) bool {
	api, ok := errors.AsType[*jetstream.APIError](err)
	return ok && slices.Contains(codes, api.ErrorCode)
}

// Both streams take each message, and each keeps for ever those that are pulled from the other.
var errTwoStreams = problem.New("give every bridge the same --js-domain, and remove the space's stream from each other JetStream",
	"the bridge on its machine uses another stream of the same name, as when a leaf node has a JetStream of its own")

// ensureStream returns when the stream was made. It leaves an existing one as its owner has tuned it.
func (b *bridge) ensureStream(ctx context.Context) (made time.Time, err error) {
	defer func() { b.made.Store(made) }()
	if !b.conn.IsConnected() {
		return made, errNoNATS
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	stream, err := b.js.Stream(ctx, b.Space.stream())
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		// Only JetStream knows whether it is clustered: a lone leaf node has a cluster name too.
		stream, err = b.createStream(ctx, cmp.Or(b.Replicas, 3))
		if b.Replicas == 0 && hasCode(err, codeNotClustered, codeNoTier, codeNoStorage) {
			stream, err = b.createStream(ctx, 1)
		}
	}
	if err != nil {
		return made, problem.New(b.streamFix(err), "stream %s: %w", b.Space.stream(), err)
	}
	if stream.CachedInfo().Config.Retention != jetstream.WorkQueuePolicy {
		b.stop(fmt.Errorf("stream %s is not a work queue, so it is not Sidedoor's; remove it, or choose another --space", b.Space.stream()))
		return made, context.Canceled
	}
	return stream.CachedInfo().Created, nil
}

// createStream finds a size by trying. To ask for the account's limits would take
// another permission, and they leave out the server's own.
func (b *bridge) createStream(ctx context.Context, replicas int) (jetstream.Stream, error) {
	// In a work queue mail stays, however long, until it is acknowledged.
	config := jetstream.StreamConfig{
		Name:      b.Space.stream(),
		Subjects:  []string{b.Space.mail("*", "*")},
		Retention: jetstream.WorkQueuePolicy,
		Discard:   jetstream.DiscardNew,
		Storage:   jetstream.FileStorage,
		Replicas:  replicas,
	}
	for {
		stream, err := b.js.CreateStream(ctx, config)
		switch {
		case config.MaxBytes == 0 && hasCode(err, codeSizeRequired):
			config.MaxBytes = maxStreamBytes
		case config.MaxBytes > minStreamBytes && hasCode(err, codeStreamTooLarge, codeNoStorage, codeNoPeers):
			config.MaxBytes /= 2
		default:
			return stream, err
		}
	}
}

// streamFix says what to do when the stream can be neither found nor made.
func (b *bridge) streamFix(err error) string {
	absent := errors.Is(err, nats.ErrNoResponders) || hasCode(err, jetstream.JSErrCodeJetStreamNotEnabled, jetstream.JSErrCodeJetStreamNotEnabledForAccount)
	switch {
	case absent && b.Domain == "":
		return "turn JetStream on (-js) for this server and account, or give --js-domain if it is across a leaf node's link"
	case absent:
		return fmt.Sprintf("check that --js-domain %s is the domain in the server's jetstream block, that the account has JetStream there, and that the leaf node's link is up", b.Domain)
	case hasCode(err, codeStreamTooLarge, codeNoStorage, codeNoTier, codeTooManyStreams):
		return fmt.Sprintf("give the NATS account room on disk for one more stream of at least %d MiB, with as many copies as --replicas", minStreamBytes>>20)
	}
	return "NATS needs JetStream on (-js), as many servers as --replicas, and a bridge that may make the stream"
}
