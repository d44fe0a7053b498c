//nolint:bodyclose // wantText closes them
package monkey_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/monkey"
	"github.com/greenhub/greenhub/syncshim"
)

// queueBody is a request body that belongs to a hub. An empty chunk ends it.
type queueBody struct {
	t      *testing.T
	hub    *hub.Hub
	chunks *syncshim.Queue[string]
	closed syncshim.Event
}

func newQueueBody(t *testing.T, chunks ...string) *queueBody {
	b := &queueBody{t: t, hub: hub.Current(), chunks: syncshim.NewQueue[string](0)}
	for _, chunk := range chunks {
		wantErr(t, b.chunks.Put(chunk), nil)
	}
	return b
}

func (b *queueBody) Read(p []byte) (int, error) {
	if hub.Current() != b.hub {
		b.t.Error("the body was read off its hub")
	}
	chunk, err := b.chunks.Get()
	if err == nil && chunk == "" {
		_ = b.chunks.Put("") // so that the end can be read again
		err = io.EOF
	}
	return copy(p, chunk), err
}

func (b *queueBody) Close() error {
	if hub.Current() != b.hub {
		b.t.Error("the body was closed off its hub")
	}
	b.closed.Set()
	return nil
}

func TestRequestBodyIsReadOnTheHub(t *testing.T) {
	visit(t, echo, func(t *testing.T, s site) {
		defer hub.Current().Hold()()
		body := newQueueBody(t, "one ")
		greenlet.SpawnLater(briefly, func() error { _ = body.chunks.Put("two"); return body.chunks.Put("") })
		wantText(t, "one two")(s.Post(s.url, "", body))
		wantErr(t, body.closed.Wait(), nil)
	})
}

func TestRetriedBodyIsReadOnTheHub(t *testing.T) {
	visit(t, echo, func(t *testing.T, s site) {
		defer hub.Current().Hold()()
		retrying := roundTripFunc(func(r *http.Request) (response *http.Response, err error) {
			_ = r.Body.Close()
			retry := *r
			retry.Body, err = r.GetBody()
			if err != nil {
				return nil, err
			}
			return s.base.RoundTrip(&retry)
		})
		var second *queueBody
		request, _ := http.NewRequest(http.MethodPost, s.url, newQueueBody(t, "first", ""))
		request.GetBody = func() (io.ReadCloser, error) {
			if hub.Current() == nil {
				t.Error("GetBody was called off the hub")
			}
			second = newQueueBody(t, "second", "")
			return second, nil
		}
		wantText(t, "second")(monkey.Transport(retrying).RoundTrip(request))
		wantErr(t, second.closed.Wait(), nil)
	})
}

func TestPipeBodyDoesNotFreezeTheHub(t *testing.T) {
	visit(t, echo, func(t *testing.T, s site) {
		for _, wrap := range []func(io.Reader) io.Reader{
			func(r io.Reader) io.Reader { return r },
			func(r io.Reader) io.Reader { return io.NopCloser(r) },
		} {
			reader, writer := io.Pipe()
			greenlet.SpawnLater(briefly, func() error { fmt.Fprint(writer, "piped"); return writer.Close() })
			wantText(t, "piped")(s.Post(s.url, "", wrap(reader)))
		}
	})
}

func TestResponseBodyAsRequestBody(t *testing.T) {
	visit(t, echo, func(t *testing.T, s site) {
		for _, client := range []*http.Client{s.Client, {Transport: s.base}} {
			source, err := hub.Offload(func(context.Context) (*http.Response, error) {
				return client.Post(s.url, "", strings.NewReader("relayed"))
			})
			wantErr(t, err, nil)
			wantText(t, "relayed")(s.Post(s.url, "", source.Body))
		}
	})
}

func TestTimeoutReachesAStalledUpload(t *testing.T) {
	visit(t, stall, func(t *testing.T, s site) {
		defer hub.Current().Hold()()
		pipe, _ := io.Pipe()
		queue := newQueueBody(t, "and no more")
		for _, body := range []io.Reader{pipe, queue} {
			wantErr(t, greenlet.Timeout(2*briefly, func() error { _, err := text(s.Post(s.url, "", body)); return err }), hub.ErrTimeout)
		}
		wantErr(t, queue.closed.Wait(), nil)
	})
}

func TestCancelledCallerSendsNothingAndClosesTheBody(t *testing.T) {
	handler := func(http.ResponseWriter, *http.Request) { t.Error("the request was sent") }
	visitOver(t, "http1", handler, func(t *testing.T, s site) {
		body := newQueueBody(t, "")
		wantErr(t, greenlet.Spawn(func() error {
			greenlet.Current().Kill()
			_, err := text(s.Post(s.url, "", body))
			return err
		}).Join(), hub.ErrKilled)
		if !body.closed.IsSet() {
			t.Error("the body is still open")
		}
	})
}
