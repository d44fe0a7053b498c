//go:build patched

// Package rpc simulates grpc-go's client and server.
package rpc

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	pb "google.golang.org/grpc/interop/grpc_testing"

	"github.com/greenhub/greenhub/compat/simulated"
)

func TestGRPC(t *testing.T) { simulated.Explore(t, scenario) }

func TestSeedsShareAProcess(t *testing.T) { simulated.Search(t, scenario) }

// scenario has one connection, which grpc-go resolves and redials by itself.
func scenario() error {
	conn, err := grpc.NewClient("server:50051", grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return err
	}
	c := client{pb.NewTestServiceClient(conn)}
	return errors.Join(simulated.CallThroughFaults(serve, c.unary, c.stream), conn.Close())
}

func serve(life int) error {
	listener, err := net.Listen("tcp", ":50051")
	if err != nil {
		return err
	}
	server := grpc.NewServer()
	pb.RegisterTestServiceServer(server, service{life: life})
	return server.Serve(listener)
}

type service struct {
	pb.UnimplementedTestServiceServer
	life int
}

func (s service) UnaryCall(_ context.Context, request *pb.SimpleRequest) (*pb.SimpleResponse, error) {
	return &pb.SimpleResponse{Payload: &pb.Payload{Body: simulated.Reply(s.life, request.GetPayload().GetBody())}}, nil
}

// FullDuplexCall answers each message as it comes, so that together they are the reply.
func (s service) FullDuplexCall(stream pb.TestService_FullDuplexCallServer) error {
	for start := simulated.Reply(s.life, nil); ; start = nil {
		request, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		body := append(start, request.GetPayload().GetBody()...)
		if err := stream.Send(&pb.StreamingOutputCallResponse{Payload: &pb.Payload{Body: body}}); err != nil {
			return err
		}
	}
}

type client struct{ pb.TestServiceClient }

func (c client) unary(ctx context.Context, request []byte) ([]byte, error) {
	reply, err := c.UnaryCall(ctx, &pb.SimpleRequest{Payload: &pb.Payload{Body: request}})
	return reply.GetPayload().GetBody(), err
}

// stream sends the request in parts, while it receives the reply.
func (c client) stream(ctx context.Context, request []byte) (reply []byte, err error) {
	stream, err := c.FullDuplexCall(ctx)
	if err != nil {
		return nil, err
	}
	go func() { // Recv reports what goes wrong here
		for part := range slices.Chunk(request, 1+len(request)/5) {
			_ = stream.Send(&pb.StreamingOutputCallRequest{Payload: &pb.Payload{Body: part}})
		}
		_ = stream.CloseSend()
	}()
	for {
		part, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return reply, nil
		} else if err != nil {
			return nil, err
		}
		reply = append(reply, part.GetPayload().GetBody()...)
	}
}
