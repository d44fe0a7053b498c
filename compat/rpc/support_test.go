//go:build patched

// Package rpc runs a grpc-go client and server as greenlets of one hub. A test in
// the parent directory runs these in a patched build; the tag keeps other builds
// from compiling grpc-go for nothing.
package rpc

import (
	"context"
	"errors"
	"io"
	"net"
	"testing"

	"go.uber.org/goleak"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	pb "google.golang.org/grpc/interop/grpc_testing"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	_ "github.com/greenhub/greenhub/monkey/all"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A service shares its fields with its clients, and no lock guards them: the race
// detector objects if two greenlets ever run at once.
type service struct {
	pb.UnimplementedTestServiceServer
	home *hub.Hub

	latest   *net.TCPConn  // the server's end of the last connection
	balance  int           // clients add what they send, and handlers subtract what they get
	stalled  chan struct{} // told when a call starts to wait for ever
	released chan struct{} // told when the server has seen such a call end
}

var errOutsideHub = errors.New("the handler is not a greenlet of the test's hub")

// connect starts a server on loopback, and a client with one connection to it.
func connect(t *testing.T) (*service, pb.TestServiceClient) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	s := &service{home: hub.Current(), stalled: make(chan struct{}, 1), released: make(chan struct{}, 1)}
	server := grpc.NewServer()
	pb.RegisterTestServiceServer(server, s)
	serving := greenlet.Spawn(func() error { return server.Serve(noting{listener, s}) })
	conn, err := grpc.NewClient("passthrough:///"+listener.Addr().String(),
		grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	check(t, err)
	t.Cleanup(func() {
		check(t, conn.Close())
		server.GracefulStop()
		check(t, greenlet.JoinAll(serving))
	})
	return s, pb.NewTestServiceClient(conn)
}

// noting tells a service of each connection.
type noting struct {
	net.Listener
	service *service
}

func (l noting) Accept() (net.Conn, error) {
	c, err := l.Listener.Accept()
	l.service.latest, _ = c.(*net.TCPConn)
	return c, err
}

func (s *service) send(body []byte) *pb.Payload {
	s.balance += len(body)
	return &pb.Payload{Body: body}
}

func (s *service) receive(payload *pb.Payload) error {
	if greenlet.Current() == nil || hub.Current() != s.home {
		return errOutsideHub
	}
	s.balance -= len(payload.GetBody())
	return nil
}

// UnaryCall echoes its request.
func (s *service) UnaryCall(_ context.Context, request *pb.SimpleRequest) (*pb.SimpleResponse, error) {
	return &pb.SimpleResponse{Payload: request.GetPayload()}, s.receive(request.GetPayload())
}

// FullDuplexCall echoes each message.
func (s *service) FullDuplexCall(stream pb.TestService_FullDuplexCallServer) error {
	for {
		request, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err := errors.Join(err, s.receive(request.GetPayload())); err != nil {
			return err
		}
		if err := stream.Send(&pb.StreamingOutputCallResponse{Payload: request.GetPayload()}); err != nil {
			return err
		}
	}
}

// EmptyCall never answers.
func (s *service) EmptyCall(ctx context.Context, _ *pb.Empty) (*pb.Empty, error) {
	return nil, s.stall(ctx)
}

// StreamingOutputCall sends one message and never another.
func (s *service) StreamingOutputCall(_ *pb.StreamingOutputCallRequest, stream pb.TestService_StreamingOutputCallServer) error {
	if err := stream.Send(&pb.StreamingOutputCallResponse{}); err != nil {
		return err
	}
	return s.stall(stream.Context())
}

func (s *service) stall(ctx context.Context) error {
	s.stalled <- struct{}{}
	<-ctx.Done()
	s.released <- struct{}{}
	return ctx.Err()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
