//! Images, made fit for a model.

use std::io::Cursor;

use anyhow::{Context, Result};
use base64::{Engine, engine::general_purpose::STANDARD};
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, codecs::jpeg::JpegEncoder, metadata::Orientation};

use crate::chat::Image;

const MAX_SIDE: u32 = 2000;
/// 4.5 MiB once it is base64, which every vendor takes.
const MAX_BYTES: usize = 4608 * 1024 / 4 * 3;
const JPEG_QUALITY: u8 = 80;

/// The format, if `head` begins an image of a kind that models take.
pub(super) fn format(head: &[u8]) -> Option<ImageFormat> {
    use ImageFormat::{Gif, Jpeg, Png, WebP};
    image::guess_format(head).ok().filter(|format| matches!(format, Png | Jpeg | Gif | WebP))
}

/// `None` when `bytes` is no PNG, JPEG, GIF or WebP. With `resize`, the image is shrunk until any vendor takes it.
///
/// A damaged image is an error: once in the history, it would make the vendor refuse every later request.
pub fn load(bytes: &[u8], resize: bool) -> Result<Option<Image>> {
    let Some(format) = format(bytes) else { return Ok(None) };
    let (mut picture, orientation) = decode(bytes, format).context("the image cannot be decoded")?;
    let longest = picture.width().max(picture.height());
    if !resize || (longest <= MAX_SIDE && bytes.len() <= MAX_BYTES) {
        return Ok(Some(encoded(bytes, format)));
    }
    picture.apply_orientation(orientation);
    let mut side = longest.min(MAX_SIDE);
    loop {
        let smaller = picture.thumbnail(side, side);
        let mut bytes = Vec::new();
        // What was lossless stays so if it can: it is often a screenshot of text.
        if format != ImageFormat::Jpeg {
            smaller.write_to(Cursor::new(&mut bytes), ImageFormat::Png)?;
            if bytes.len() <= MAX_BYTES {
                return Ok(Some(encoded(&bytes, ImageFormat::Png)));
            }
            bytes.clear();
        }
        smaller.into_rgb8().write_with_encoder(JpegEncoder::new_with_quality(&mut bytes, JPEG_QUALITY))?;
        if bytes.len() <= MAX_BYTES {
            return Ok(Some(encoded(&bytes, ImageFormat::Jpeg)));
        }
        side = side * 3 / 4;
    }
}

fn decode(bytes: &[u8], format: ImageFormat) -> image::ImageResult<(DynamicImage, Orientation)> {
    let mut decoder = ImageReader::with_format(Cursor::new(bytes), format).into_decoder()?;
    // A small file can claim any size.
    image::Limits::default().reserve(decoder.total_bytes())?;
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    Ok((DynamicImage::from_decoder(decoder)?, orientation))
}

fn encoded(bytes: &[u8], format: ImageFormat) -> Image {
    Image { data: STANDARD.encode(bytes), mime_type: format.to_mime_type().into() }
}
