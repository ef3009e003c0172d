; For gfx908. recheck.py must find one fault in each function but the last.
    .type no_wait,@function
no_wait:
    global_load_dword v2, v[0:1], off
    v_mov_b32 v0, v2
    s_endpgm

    .type no_wait_states,@function
no_wait_states:
    v_readfirstlane_b32 s0, v0
    v_readlane_b32 s1, v1, s0
    s_endpgm

    .type early_read,@function
early_read:
    v_mfma_f32_4x4x1f32 a[0:3], v0, v1, a[0:3]
    v_mfma_f32_16x16x4f32 a[4:7], v0, v1, a[4:7]
    s_nop 1
    v_accvgpr_read_b32 v2, a0
    s_endpgm

    .type timely_read,@function
timely_read:
    v_mfma_f32_4x4x1f32 a[0:3], v0, v1, a[0:3]
    v_mfma_f32_16x16x4f32 a[4:7], v0, v1, a[4:7]
    s_nop 2
    v_accvgpr_read_b32 v2, a0
    s_endpgm
