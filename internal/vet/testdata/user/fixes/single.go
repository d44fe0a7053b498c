package fixes

import "time"

func single() error {
	time.Sleep(1)         // want `time.Sleep`
	<-make(chan struct{}) // want `receive`
	time.Sleep(2)         // want `time.Sleep`
	return nil
}
