/* Runs an ATmega328P in simavr, with two spare registers for its link to the test.
 *
 * Reading GPIOR1 takes a byte from standard input, and writing GPIOR0 gives one to standard output.
 * Writing GPIOR2 adds three 32-bit numbers, and flushes: the cycles since the last byte was read,
 * the cycles since the start, and the most stack that has been used.
 */
#include <simavr/sim_avr.h>
#include <simavr/sim_elf.h>
#include <simavr/sim_io.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { GPIOR0 = 0x3e, GPIOR1 = 0x4a, GPIOR2 = 0x4b };

static FILE *out;
static avr_cycle_count_t read_at;
static uint32_t stack;

static uint8_t take(avr_t *avr, avr_io_addr_t address, void *unused)
{
    const int byte = getchar();
    if (byte == EOF)
        exit(0);
    read_at = avr->cycle;
    return byte;
}

static void give(avr_t *avr, avr_io_addr_t address, uint8_t byte, void *unused)
{
    fputc(byte, out);
}

static void report(avr_t *avr, avr_io_addr_t address, uint8_t byte, void *unused)
{
    const uint32_t numbers[] = {avr->cycle - read_at, avr->cycle, stack};
    fwrite(numbers, sizeof numbers, 1, out);
    fflush(out);
}

int main(int count, char **arguments)
{
    static elf_firmware_t firmware;
    /* simavr prints to standard output, which must carry nothing but the link. */
    out = fdopen(dup(STDOUT_FILENO), "w");
    dup2(STDERR_FILENO, STDOUT_FILENO);
    avr_t *avr = avr_make_mcu_by_name("atmega328p");
    if (elf_read_firmware(arguments[1], &firmware))
        return 1;
    firmware.frequency = 16000000;
    avr_init(avr);
    avr_load_firmware(avr, &firmware);
    avr_register_io_read(avr, GPIOR1, take, NULL);
    avr_register_io_write(avr, GPIOR0, give, NULL);
    avr_register_io_write(avr, GPIOR2, report, NULL);
    while (avr->cycle - read_at < 10 * firmware.frequency && avr_run(avr) < cpu_Done) {
        const uint32_t used = avr->ramend - (avr->data[R_SPL] | avr->data[R_SPH] << 8);
        /* The pointer moves a byte at a time, and is half moved while interrupts are off. */
        if (avr->sreg[S_I] && used > stack && used < stack + 200)
            stack = used;
    }
    return 1;
}
