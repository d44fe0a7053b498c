package server

// ServeHTTPSettling lets a test on a busy machine give its clients longer than settleTime.
var ServeHTTPSettling = serveHTTP
