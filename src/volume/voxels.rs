/// Voxels in the type that their file used.
#[derive(Clone, Debug, PartialEq)]
pub enum Voxels {
    U8(Vec<u8>),
    I8(Vec<i8>),
    U16(Vec<u16>),
    I16(Vec<i16>),
    U32(Vec<u32>),
    I32(Vec<i32>),
    U64(Vec<u64>),
    I64(Vec<i64>),
    F32(Vec<f32>),
    F64(Vec<f64>),
}

/// Evaluates `$body` with `$data` bound to the typed vector, so that loops are compiled for each type.
macro_rules! with_voxels {
    ($voxels:expr, $data:ident => $body:expr) => {
        with_voxels!(@each $voxels, $data => $body; U8 I8 U16 I16 U32 I32 U64 I64 F32 F64)
    };
    (@each $voxels:expr, $data:ident => $body:expr; $($variant:ident)*) => {
        match $voxels {
            $(
                #[allow(clippy::unnecessary_cast, reason = "a cast is idle for one of the types")]
                $crate::volume::Voxels::$variant($data) => $body,
            )*
        }
    };
}
pub(crate) use with_voxels;

impl Voxels {
    pub fn len(&self) -> usize {
        with_voxels!(self, data => data.len())
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub fn stored(&self, offset: usize) -> f64 {
        with_voxels!(self, data => data[offset] as f64)
    }

    /// Little-endian, like every machine that Protovox runs on.
    pub fn bytes(&self) -> &[u8] {
        with_voxels!(self, data => bytemuck::cast_slice(data))
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        with_voxels!(self, data => bytemuck::cast_slice_mut(data))
    }

    pub fn extend_from_bytes(&mut self, bytes: &[u8]) {
        fn extend<T: bytemuck::Pod>(data: &mut Vec<T>, bytes: &[u8]) {
            data.extend(bytes.chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned::<T>));
        }
        with_voxels!(self, data => extend(data, bytes));
    }

    /// No voxels of the same type.
    pub fn emptied(&self) -> Self {
        match self {
            Self::U8(_) => Self::U8(Vec::new()),
            Self::I8(_) => Self::I8(Vec::new()),
            Self::U16(_) => Self::U16(Vec::new()),
            Self::I16(_) => Self::I16(Vec::new()),
            Self::U32(_) => Self::U32(Vec::new()),
            Self::I32(_) => Self::I32(Vec::new()),
            Self::U64(_) => Self::U64(Vec::new()),
            Self::I64(_) => Self::I64(Vec::new()),
            Self::F32(_) => Self::F32(Vec::new()),
            Self::F64(_) => Self::F64(Vec::new()),
        }
    }

    pub fn bytes_per_voxel(&self) -> usize {
        fn size<T>(_: &[T]) -> usize {
            size_of::<T>()
        }
        with_voxels!(self, data => size(data))
    }

    pub fn type_name(&self) -> &'static str {
        match self {
            Self::U8(_) => "uint8",
            Self::I8(_) => "int8",
            Self::U16(_) => "uint16",
            Self::I16(_) => "int16",
            Self::U32(_) => "uint32",
            Self::I32(_) => "int32",
            Self::U64(_) => "uint64",
            Self::I64(_) => "int64",
            Self::F32(_) => "float32",
            Self::F64(_) => "float64",
        }
    }
}
