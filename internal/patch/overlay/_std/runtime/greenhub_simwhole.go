package runtime

import "internal/stringslite"

// greenhub explore simulates the whole of a test binary. Package sim, and what it needs, are
// initialised first. It then runs the rest of the program as the main greenlet of a simulation.

var (
	greenSimulateWhole func(program func()) // it never returns
	greenInitTasks     []*initTask
)

func (greenAPI) SimulateWhole(simulate func(program func())) { greenSimulateWhole = simulate }

// greenPostponesInit precedes the initialisation of the program's packages, and reports whether the
// simulation will do that. The runtime then finishes starting, without which C could not call Go.
func greenPostponesInit(tasks []*initTask) bool {
	if !greenSeedProcess() {
		return false
	}
	_, whole := greenSetting("GREENHUB_SEED_PROCESS=whole ")
	if !whole || !greenInitFirst(tasks, greenSimPackage, greenSimFirstPackages) {
		return false
	}
	greenInitTasks = tasks
	return true
}

// greenMain returns what the main goroutine is to call in place of main.
func greenMain(main func()) func() {
	if greenInitTasks == nil {
		return main
	}
	return greenSimulateProgram
}

func greenSimulateProgram() { greenSimulateWhole(greenRunProgram) }

func greenRunProgram() {
	for _, t := range greenInitTasks {
		doInit1(t)
	}
	main := main_main // the linker has no address for a direct call
	main()
}

// greenSetting returns what follows prefix in an entry of the environment that the process began with.
func greenSetting(prefix string) (rest string, found bool) {
	for i := argc + 1; argv_index(argv, i) != nil; i++ {
		if rest, found = stringslite.CutPrefix(gostringnocopy(argv_index(argv, i)), prefix); found {
			return rest, true
		}
	}
	return "", false
}
