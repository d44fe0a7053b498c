#include <pthread.h>
#include "_cgo_export.h"

static void *run(void *unused) {
	callBack();
	return NULL;
}

void callFromThread(void) {
	pthread_t thread;
	pthread_create(&thread, NULL, run, NULL);
	pthread_join(thread, NULL);
}
