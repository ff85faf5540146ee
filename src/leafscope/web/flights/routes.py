"""Planning a flight."""

from fastapi import APIRouter

api, pages = APIRouter(), APIRouter()
