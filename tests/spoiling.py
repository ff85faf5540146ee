"""Ways in which a picture goes wrong, and other subjects than a crop."""

import cv2
import numpy as np


def defocused(pixels, sigma=3):
    return cv2.GaussianBlur(pixels, (0, 0), sigma)


def shaken(pixels, length=15, degrees=0):
    middle = length // 2 + 1
    line = np.zeros((2 * middle + 1,) * 2, np.float32)
    line[middle, 1:-1] = 1
    line = cv2.warpAffine(line, cv2.getRotationMatrix2D((middle, middle), degrees, 1), line.shape)
    return cv2.filter2D(pixels, -1, line / line.sum())


def exposed(pixels, gain):
    return cv2.convertScaleAbs(pixels, alpha=gain)


def grey(pixels):
    return cv2.cvtColor(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)


def thermal(pixels):
    heat = cv2.GaussianBlur(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), (0, 0), 2)
    return cv2.cvtColor(cv2.applyColorMap(heat, cv2.COLORMAP_INFERNO), cv2.COLOR_BGR2RGB)


def as_jpeg(pixels, quality):
    _, data = cv2.imencode(".jpg", pixels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])
    return np.ascontiguousarray(cv2.imdecode(data, cv2.IMREAD_COLOR)[..., ::-1])


def surface(pixels, colour, roughness, grain):
    """Ground or sky of one colour, the size of `pixels`."""
    noise = np.random.default_rng(0).standard_normal(pixels.shape[:2], np.float32)
    noise = cv2.GaussianBlur(noise, (0, 0), grain)
    shade = 1 + roughness * noise / noise.std()
    return (shade[..., None] * np.float32(colour)).clip(0, 255).astype(np.uint8)


def soil(pixels):
    return surface(pixels, (130, 95, 65), 0.25, 2)


def road(pixels):
    return surface(pixels, (110, 112, 128), 0.15, 0.7)


def sky(pixels):
    return surface(pixels, (120, 165, 225), 0.03, 20)
