//go:build patched

package rpc

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	pb "google.golang.org/grpc/interop/grpc_testing"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"github.com/greenhub/greenhub/greenlet"
)

const (
	callers = 50
	rounds  = 10
)

func TestUnaryCallsShareUnlockedState(t *testing.T) {
	s, client := connect(t)
	crowd(t, s, func(caller int) error {
		for round := range rounds {
			body := fmt.Append(nil, caller, round)
			reply, err := client.UnaryCall(greenlet.Context(), &pb.SimpleRequest{Payload: s.send(body)})
			if err != nil || !bytes.Equal(reply.GetPayload().GetBody(), body) {
				return errors.Join(err, fmt.Errorf("sent %q and got %v", body, reply))
			}
		}
		return nil
	})
}

func TestStreamsShareUnlockedState(t *testing.T) {
	s, client := connect(t)
	crowd(t, s, func(caller int) error {
		stream, err := client.FullDuplexCall(greenlet.Context())
		if err != nil {
			return err
		}
		// Together these overflow a stream's window, so the sender must wait for credit.
		body := func(round int) []byte { return bytes.Repeat([]byte{byte(caller), byte(round)}, 16<<10) }
		sender := greenlet.Spawn(func() error {
			for round := range rounds {
				if err := stream.Send(&pb.StreamingOutputCallRequest{Payload: s.send(body(round))}); err != nil {
					return err
				}
			}
			return stream.CloseSend()
		})
		for round := range rounds {
			reply, err := stream.Recv()
			if err != nil || !bytes.Equal(reply.GetPayload().GetBody(), body(round)) {
				return errors.Join(err, fmt.Errorf("message %d of caller %d did not come back", round, caller))
			}
		}
		if _, err := stream.Recv(); !errors.Is(err, io.EOF) {
			return errors.Join(err, errors.New("the stream did not end cleanly"))
		}
		return greenlet.JoinAll(sender)
	})
}

// crowd runs many callers at once, and then checks the service's books.
func crowd(t *testing.T, s *service, call func(caller int) error) {
	t.Helper()
	inside, peak := 0, 0
	all := make([]*greenlet.Greenlet, callers)
	for i := range all {
		all[i] = greenlet.Spawn(func() error {
			inside++
			peak = max(peak, inside)
			defer func() { inside-- }()
			return call(i)
		})
	}
	check(t, greenlet.JoinAll(all...))
	if s.balance != 0 || peak != callers {
		t.Errorf("the balance is %d and %d callers overlapped, want 0 and %d", s.balance, peak, callers)
	}
}

// Between a failed write and its reader's noticing, grpc-go retries each new call without a pause.
func TestCallsGoOnAfterAReset(t *testing.T) {
	s, client := connect(t)
	for range rounds {
		localAddress(t, client)
		check(t, greenlet.WaitIdle()) // both ends now wait to read
		check(t, errors.Join(s.latest.SetLinger(0), s.latest.Close()))
		var all greenlet.Group
		for turn := range 10 {
			all.Spawn(func() error {
				for range turn {
					runtime.Gosched()
				}
				ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
				defer cancel()
				if _, err := client.UnaryCall(ctx, &pb.SimpleRequest{}); status.Code(err) != codes.Unavailable {
					return err
				}
				return nil
			})
		}
		check(t, all.Join())
	}
}

func TestDeadline(t *testing.T) {
	interrupt(t, func(t *testing.T, _ *service, endless func(context.Context) error) {
		ctx, cancel := context.WithTimeout(t.Context(), limit)
		defer cancel()
		wantCode(t, endless(ctx), codes.DeadlineExceeded)
	})
}

func TestTimeout(t *testing.T) {
	interrupt(t, func(t *testing.T, _ *service, endless func(context.Context) error) {
		wantCode(t, greenlet.Timeout(limit, func() error { return endless(greenlet.Context()) }), codes.DeadlineExceeded)
	})
}

func TestKill(t *testing.T) {
	interrupt(t, func(t *testing.T, s *service, endless func(context.Context) error) {
		var err error
		caller := greenlet.Spawn(func() error {
			err = endless(greenlet.Context())
			return nil
		})
		<-s.stalled
		caller.Kill()
		check(t, greenlet.JoinAll(caller))
		wantCode(t, err, codes.Canceled)
	})
}

// limit is long enough for a call to reach its handler first.
const limit = 500 * time.Millisecond

// interrupt has end stop a unary call and a stream that the server never finishes. The
// handler must see that, and the connection, which other callers share, must survive.
func interrupt(t *testing.T, end func(t *testing.T, s *service, endless func(context.Context) error)) {
	for name, endless := range map[string]func(context.Context, pb.TestServiceClient) error{
		"unary": func(ctx context.Context, client pb.TestServiceClient) error {
			_, err := client.EmptyCall(ctx, &pb.Empty{})
			return err
		},
		"stream": func(ctx context.Context, client pb.TestServiceClient) error {
			stream, err := client.StreamingOutputCall(ctx, &pb.StreamingOutputCallRequest{})
			for err == nil {
				_, err = stream.Recv()
			}
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			s, client := connect(t)
			before := localAddress(t, client)
			end(t, s, func(ctx context.Context) error { return endless(ctx, client) })
			<-s.released
			if after := localAddress(t, client); after != before {
				t.Errorf("the connection from %s was replaced by one from %s", before, after)
			}
		})
	}
}

// localAddress makes a call, and names the connection that it used.
func localAddress(t *testing.T, client pb.TestServiceClient) string {
	t.Helper()
	var used peer.Peer
	_, err := client.UnaryCall(t.Context(), &pb.SimpleRequest{}, grpc.Peer(&used))
	check(t, err)
	return used.LocalAddr.String()
}

func wantCode(t *testing.T, err error, want codes.Code) {
	t.Helper()
	if status.Code(err) != want {
		t.Errorf("the call ended with %v, want %v", err, want)
	}
}
