package bridge

import (
	"maps"
	"net/http"
	"reflect"
)

// copySettings returns a server with config's exported fields, whichever this release of Go has.
func copySettings(config *http.Server) *http.Server {
	srv := new(http.Server)
	to := reflect.ValueOf(srv).Elem()
	for field, value := range reflect.ValueOf(config).Elem().Fields() {
		if field.IsExported() {
			to.FieldByIndex(field.Index).Set(value)
		}
	}
	// net/http changes these two.
	srv.TLSConfig = config.TLSConfig.Clone()
	srv.TLSNextProto = maps.Clone(config.TLSNextProto)
	srv.SetKeepAlivesEnabled(KeepsAlive(config))
	return srv
}

// KeepsAlive reports what srv.SetKeepAlivesEnabled was given, for which net/http has no getter.
func KeepsAlive(srv *http.Server) bool {
	disabled := reflect.ValueOf(srv).Elem().FieldByName("disableKeepAlives")
	return !disabled.IsValid() || disabled.IsZero()
}

// HasHTTP2 reports whether net/http will serve HTTP/2. The GODEBUG variable, a directive, go.mod and
// a build tag can each turn that off, so it has a server set itself up and looks at the outcome.
func HasHTTP2() bool {
	srv := new(http.Server)
	_ = srv.Serve(&handover{taken: true}) // it fails at once
	return srv.TLSNextProto["h2"] != nil
}
