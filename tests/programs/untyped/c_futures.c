/* Programs for tests/mpi/test_c_and_fortran_futures.py. The first argument picks one. */
#define _POSIX_C_SOURCE 200809L
#include <gruppetto/gruppetto.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static void show(int status) {
    printf("%d %s\n", status, status == GRUPPETTO_OK ? "fine" : gruppetto_error());
}

/* Writes each letter as often as the shared data has bytes. The result grows letter by letter. */
static int stretch(const void* input, void* result, const void* shared) {
    (void)result, (void)shared;
    const char* letters = input;
    const size_t times = gruppetto_shared_size();
    FILE* log = fopen("log", "a");
    fprintf(log, "%zu\n", gruppetto_input_size());
    fclose(log);
    for (size_t i = 0; i < gruppetto_input_size(); ++i) {
        if (letters[i] == '!') return 7;
        char* longer = gruppetto_resize_result((i + 1) * times);
        if (longer[i * times] != 0) return 8;
        memset(longer + i * times, letters[i], times);
    }
    return gruppetto_resize_result((size_t)-1) == NULL ? 0 : 9;
}

static void varying(void) {
    static char many[1000];
    memset(many, 'x', sizeof many);
    const gruppetto_bytes inputs[4] = {{"abc", 3}, {NULL, 0}, {"a!", 2}, {many, sizeof many}};
    gruppetto_bytes results[4];
    int statuses[4];
    show(gruppetto_map_varying(stretch, 4, inputs, results, 0, "..", 2, statuses));
    for (int i = 0; i < 4; ++i) {
        const int shown = results[i].size < 6 ? (int)results[i].size : 6;
        printf("%d %zu [%.*s]\n", statuses[i], results[i].size, results[i].data ? shown : 4,
               results[i].data ? (const char*)results[i].data : "NULL");
        free(results[i].data);
    }
    gruppetto_future future = 0;
    char text[16] = "";
    gruppetto_submit(stretch, "hello", 5, 0, "...", 3, &future);
    printf("%zu\n", gruppetto_result_size(future));
    show(gruppetto_get(future, text, 14));
    show(gruppetto_get(future, text, sizeof text));
    puts(text);
}

/* Squares a number once a file of that name exists, or at once if it is negative. */
static int square(const void* input, void* result, const void* shared) {
    (void)shared;
    const int number = *(const int*)input;
    char name[16];
    snprintf(name, sizeof name, "%d", number);
    while (number > 0 && access(name, F_OK) != 0 && !gruppetto_cancelled())
        nanosleep(&(struct timespec){0, 5000000}, NULL);
    *(int*)result = number * number;
    return number == 0 ? 5 : 0;
}

static gruppetto_future submit_square(int number) {
    gruppetto_future future = 0;
    gruppetto_submit(square, &number, sizeof number, sizeof(int), NULL, 0, &future);
    return future;
}

static void show_square(gruppetto_future future) {
    int result = -1;
    const int status = gruppetto_get(future, &result, sizeof result);
    printf("%d %d\n", status, result);
}

static void waiting(void) {
    gruppetto_future futures[2] = {submit_square(3), 0};
    futures[1] = submit_square(4);
    printf("%d %d\n", gruppetto_ready(futures[0]), gruppetto_wait_for(futures[0], 0.01));
    const char* files[2] = {"4", "3"};
    size_t index = 0;
    for (int turn = 0; turn < 2; ++turn) {
        fclose(fopen(files[turn], "w"));
        gruppetto_wait_any(futures, 2, &index);
        printf("%zu %d %d: ", index, gruppetto_ready(futures[index]),
               gruppetto_cancel(futures[index]));
        show_square(futures[index]);
        gruppetto_free(&futures[index]);
    }
    gruppetto_wait_any(futures, 2, &index);
    printf("%zu\n", index);
    const gruppetto_future failing = submit_square(0);
    printf("%d: ", gruppetto_wait_for(failing, 1e9));
    show_square(failing);
}

static void cancelling(void) {
    const gruppetto_future ended = submit_square(-2);
    show_square(ended);
    gruppetto_future futures[4];
    for (int i = 0; i < 4; ++i) futures[i] = submit_square(i + 1);
    const int was_cancelled = gruppetto_cancel(futures[0]);
    printf("%d %d\n", was_cancelled, gruppetto_ready(futures[1]));
    show(gruppetto_cancel_all());
    for (int i = 0; i < 4; ++i) show_square(futures[i]);
    const gruppetto_future later = submit_square(-3);
    show(gruppetto_finish());
    show_square(ended);
    show_square(later);
}

static void misuse(void) {
    gruppetto_future future = submit_square(-1);
    const gruppetto_future copy = future;
    size_t index = 0;
    char letter = 'a';
    show(gruppetto_get(future, NULL, 4));
    show(gruppetto_free(&future));
    show(gruppetto_free(&future));
    show(gruppetto_get(copy, &index, sizeof index));
    show(gruppetto_ready(0));
    show(gruppetto_wait_any(&copy, 1, &index));
    show(gruppetto_submit(square, &letter, 1, 4, NULL, 0, NULL));
    show(gruppetto_submit(NULL, &letter, 1, 4, NULL, 0, &future));
    show(gruppetto_submit(square, &letter, 1, (size_t)-1, NULL, 0, &future));
    gruppetto_bytes values[2] = {{&letter, 1}, {NULL, 1}};
    show(gruppetto_map_varying(stretch, 2, values, values, 0, NULL, 0, NULL));
    show(gruppetto_map(stretch, 1, &letter, 1, &letter, 1, "..", 2, NULL));
    printf("%zu %d\n", gruppetto_input_size(), gruppetto_resize_result(1) == NULL);
}

int main(int argc, char** argv) {
    const char* name = argc > 1 ? argv[1] : "";
    gruppetto_register("stretch", stretch);
    gruppetto_register("square", square);
    if (gruppetto_start("-n 2 --out run --retries 0", NULL) != GRUPPETTO_OK) return 70;
    if (strcmp(name, "varying") == 0) varying();
    if (strcmp(name, "waiting") == 0) waiting();
    if (strcmp(name, "cancelling") == 0) cancelling();
    if (strcmp(name, "misuse") == 0) misuse();
}
