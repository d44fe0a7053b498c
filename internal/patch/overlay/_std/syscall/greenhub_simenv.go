package syscall

import "runtime"

// greenEnvironment is the environment of a simulated process.
type greenEnvironment interface {
	Getenv(key string) (value string, found bool)
	Setenv(key, value string) error
	Unsetenv(key string)
	Clearenv()
	Environ() []string
}

// greenReadEnv and greenWriteEnv take Go's lock, so that their callers are ordered as in a real process.
func greenReadEnv(read func(greenEnvironment)) {
	envLock.RLock()
	defer envLock.RUnlock()
	runtime.GreenOnProcess(func(process any) { read(process.(greenEnvironment)) })
}

func greenWriteEnv(write func(greenEnvironment)) {
	envLock.Lock()
	defer envLock.Unlock()
	runtime.GreenOnProcess(func(process any) { write(process.(greenEnvironment)) })
}

func greenGetenv(key string) (value string, found bool) {
	greenReadEnv(func(e greenEnvironment) { value, found = e.Getenv(key) })
	return value, found
}

func greenEnviron() (entries []string) {
	greenReadEnv(func(e greenEnvironment) { entries = e.Environ() })
	return entries
}

func greenSetenv(key, value string) (err error) {
	greenWriteEnv(func(e greenEnvironment) { err = e.Setenv(key, value) })
	return err
}

func greenUnsetenv(key string) { greenWriteEnv(func(e greenEnvironment) { e.Unsetenv(key) }) }

func greenClearenv() { greenWriteEnv(greenEnvironment.Clearenv) }
