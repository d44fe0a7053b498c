package transport

// smallestMessage is about the least that a queued message takes of a receive buffer.
const smallestMessage = 256

// Held is a wait.Held for a descriptor. No system counts a socket's messages, so for those it
// gives as many as the receive buffer has room for.
func Held(fd uintptr) (amount int, inMessages bool) {
	if size, ok := messageBuffer(fd); ok {
		return size / smallestMessage, true
	}
	return queuedBytes(fd), false
}
