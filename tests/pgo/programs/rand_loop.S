// A loop that calls rand through the PLT. Linked as test_pgo_samples.py does it, the stub is at
// 0x400540, the call at 0x400870 and the branch back at 0x4008bf.
	.globl _start
_start:
	call rand@PLT
	.fill 0x4008bf - 0x400875, 1, 0x90
	jne _start
	ud2
	.section .note.GNU-stack, "", @progbits
