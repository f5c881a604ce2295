# What edge/processor.py asks an x86-64 processor before it chooses kernels. Any x86-64 can run `cpuid`.
        .text
        .globl  cpuid, xcr0

# void cpuid(uint32_t leaf, uint32_t registers[4])
cpuid:  push    %rbx
        mov     %edi, %eax
        xor     %ecx, %ecx
        cpuid
        mov     %eax, 0(%rsi)
        mov     %ebx, 4(%rsi)
        mov     %ecx, 8(%rsi)
        mov     %edx, 12(%rsi)
        pop     %rbx
        ret

# uint32_t xcr0(void): the registers that the operating system saves.
xcr0:   xor     %ecx, %ecx
        xgetbv
        ret
