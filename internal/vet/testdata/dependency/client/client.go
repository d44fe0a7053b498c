// Package client stands for somebody else's client of a service.
package client

import (
	"context"
	"database/sql"
)

type Client struct{ base context.Context }

type Reply struct{ ctx context.Context }

type Stream struct{ Events chan int }

type Service interface{ Call(context.Context) error }

func New(ctx context.Context) (*Client, error) { return &Client{ctx}, nil }

func NewService(*sql.DB) Service { return nil }

func (c *Client) Get(ctx context.Context) *Reply { <-make(chan int); return &Reply{ctx} }

func (c *Client) Acquire(context.Context) error { return nil }

func (c *Client) Watch(context.Context) (*Stream, error) { return nil, nil }

func (c *Client) Events(context.Context) <-chan int { return nil }

func (c *Client) Bind(ctx context.Context) error { c.base = ctx; return nil }

func (c *Client) Poll(ctx context.Context) error { go c.Get(ctx); return nil }

func (c *Client) Shutdown(context.Context) error { return nil }

func (r *Reply) Err() error { return nil }

func (s *Stream) Close() {}

type Pipeline interface {
	Get(context.Context) *Reply
	Exec(context.Context) error
	Discard()
}

func Trace(ctx context.Context) (int, context.Context) { return 0, ctx }

func Retry(try func() error) error { return try() }
