PCM_FORMATS = ("s16le", "s24le", "s32le", "f32le", "u8")
