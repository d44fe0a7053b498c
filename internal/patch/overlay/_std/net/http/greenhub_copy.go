package http

import (
	"cmp"
	"reflect"
	"slices"
	"time"
)

// greenCopy returns a Transport that behaves as t does, on connections of its own.
// A mere clone would hand its HTTP/2 connections to t, or not speak HTTP/2 at all.
func (t *Transport) greenCopy() *Transport {
	pool := t.Clone()
	pool.greenPools.original = t
	if config := pool.TLSClientConfig; config != nil {
		config.NextProtos = slices.Clone(config.NextProtos)
	}
	t.greenShareRegistrations(pool)

	protocols := t.protocols()
	builtIn, external := t.greenHTTP2()
	switch {
	case builtIn:
		pool.greenPools.ownHTTP2 = t.greenHTTPSIsBuiltIn()
	case external != nil && pool.greenImitate(reflect.ValueOf(external)):
		pool.greenPools.ownHTTP2 = true
		protocols.SetHTTP2(true)
	default:
		return pool
	}
	pool.Protocols = &protocols
	delete(pool.TLSNextProto, "h2")
	delete(pool.TLSNextProto, nextProtoUnencryptedHTTP2)
	return pool
}

// greenAlternate is alternateRoundTripper. A copy follows RegisterProtocol on its original.
func (t *Transport) greenAlternate(req *Request) RoundTripper {
	original := t.greenPools.original
	ownScheme := t.greenPools.ownHTTP2 && req.URL.Scheme == "https"
	if original == nil || ownScheme {
		return t.alternateRoundTripper(req)
	}
	return original.alternateRoundTripper(req)
}

// greenImitate gives t the settings of a Transport of golang.org/x/net/http2, whose
// pool cannot be divided, so that this package's HTTP/2 can stand in for it. It
// refuses, with false, another type and one with a pool of the program's own.
func (t *Transport) greenImitate(external reflect.Value) bool {
	external = reflect.Indirect(external)
	if external.Kind() != reflect.Struct {
		return false
	}
	pool := greenField[any](external, "ConnPool")
	if pool == nil || reflect.TypeOf(pool).PkgPath() != external.Type().PkgPath() {
		return false
	}
	size := func(name string) int { return int(greenField[uint32](external, name)) }
	duration := func(name string) time.Duration { return greenField[time.Duration](external, name) }

	t.DisableCompression = t.DisableCompression || greenField[bool](external, "DisableCompression")
	t.IdleConnTimeout = cmp.Or(duration("IdleConnTimeout"), t.IdleConnTimeout)
	t.MaxResponseHeaderBytes = cmp.Or(t.MaxResponseHeaderBytes, int64(size("MaxHeaderListSize")))

	t.HTTP2 = cmp.Or(t.HTTP2, new(HTTP2Config))
	c := t.HTTP2
	c.StrictMaxConcurrentRequests = c.StrictMaxConcurrentRequests || greenField[bool](external, "StrictMaxConcurrentStreams")
	c.MaxDecoderHeaderTableSize = cmp.Or(c.MaxDecoderHeaderTableSize, size("MaxDecoderHeaderTableSize"))
	c.MaxEncoderHeaderTableSize = cmp.Or(c.MaxEncoderHeaderTableSize, size("MaxEncoderHeaderTableSize"))
	c.MaxReadFrameSize = cmp.Or(c.MaxReadFrameSize, size("MaxReadFrameSize"))
	c.SendPingTimeout = cmp.Or(c.SendPingTimeout, duration("ReadIdleTimeout"))
	c.PingTimeout = cmp.Or(c.PingTimeout, duration("PingTimeout"))
	c.WriteByteTimeout = cmp.Or(c.WriteByteTimeout, duration("WriteByteTimeout"))
	if c.CountError == nil {
		c.CountError = greenField[func(string)](external, "CountError")
	}
	return true
}

// greenField returns an exported field of a struct, or zero if it has none of that name and type.
func greenField[T any](structure reflect.Value, name string) (value T) {
	if field := structure.FieldByName(name); field.IsValid() {
		value, _ = field.Interface().(T)
	}
	return value
}
