"""The Teach tab."""

from fastapi import APIRouter

api, pages = APIRouter(), APIRouter()
