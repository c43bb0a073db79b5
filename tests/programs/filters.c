// filters NAME...: loads a BPF program under each name in turn, runs it for a while and unloads it.
// The kernel tends to put each where the one before it was.
#include <linux/bpf.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "plant.h"

enum {
    LENGTH = 1000,
    RUNS = 100000
};

static int load(const char *name)
{
    static struct bpf_insn code[LENGTH];
    code[0] = (struct bpf_insn){.code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = 3};
    for (size_t i = 1; i < LENGTH - 1; i++)
        code[i] = (struct bpf_insn){.code = BPF_ALU64 | BPF_MUL | BPF_X};
    code[LENGTH - 1] = (struct bpf_insn){.code = BPF_JMP | BPF_EXIT};

    static union bpf_attr request;
    request.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
    request.insns = (uintptr_t)code;
    request.insn_cnt = LENGTH;
    request.license = (uintptr_t) "MIT";
    snprintf(request.prog_name, sizeof(request.prog_name), "%s", name);
    int program = (int)syscall(SYS_bpf, BPF_PROG_LOAD, &request, sizeof(request));
    require_or_skip(program >= 0, "load a BPF program");
    return program;
}

static void run(int program)
{
    static char packet[64];
    static union bpf_attr request;
    request.test.prog_fd = (uint32_t)program;
    request.test.data_in = (uintptr_t)packet;
    request.test.data_size_in = sizeof(packet);
    request.test.repeat = RUNS;
    require_or_skip(syscall(SYS_bpf, BPF_PROG_TEST_RUN, &request, sizeof(request)) == 0,
                    "run a BPF program");
}

int main(int count, char **arguments)
{
    for (int i = 1; i < count; i++) {
        int program = load(arguments[i]);
        run(program);
        close(program);
        sleep_microseconds(100000);
    }
    return 0;
}
